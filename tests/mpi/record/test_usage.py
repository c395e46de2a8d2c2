"""The source `usage` finds known amounts, and lays them to the right gap between calls."""

import pathlib
import unittest

from harness import select
from sourced import MS, SourcedTestCase

STEPS, PAGES, WRITES, READS, SIZE, THREADS = 5, 300, 100, 7, 64, 24
TRAFFIC = {
    "writes": WRITES,
    "written_bytes": WRITES * SIZE,
    "reads": READS,
    "read_bytes": READS * SIZE,
}
OWN = pathlib.Path("/proc/thread-self")


@unittest.skipUnless((OWN / "io").exists(), "the kernel does not count reads and writes")
class Usage(SourcedTestCase):
    def run_case(self, case, sources="usage", names=("usage.*",)):
        self.trace(sources, self.build("known_usage.c"), case)
        self.rows = self.read_log(None, *(word for name in names for word in ("--name", name)))
        self.times = [row.start_ns for row in select(self.rows, name="usage.running_ns", thread=0)]

    def change(self, counter, start, end):
        rows = select(self.rows, name=f"usage.{counter}", thread=0)
        first, last = ([row.value for row in rows if row.start_ns <= at][-1] for at in (start, end))
        return last - first

    def test_each_step_gets_its_own_amounts_and_none_of_the_flushes(self):
        self.run_case("steps", names=("usage.*", "MPI_Bcast", "MPI_Reduce", "mpelog flush"))
        self.assertGreater(len(select(self.rows, name="mpelog flush")), 3)
        before, after = select(self.rows, name="MPI_Bcast"), select(self.rows, name="MPI_Reduce")
        longest = max(b.start_ns - a.end_ns for a, b in zip(before, after))
        for opening, closing in zip(before[1:], after[1:]):
            *_, start, end = (time for time in self.times if time <= closing.start_ns)
            self.assertGreater(start, opening.end_ns - longest / 15)
            self.assertGreater(end, opening.end_ns + 20 * MS)
            self.assertEqual({name: self.change(name, start, end) for name in TRAFFIC}, TRAFFIC)
            self.assert_near(self.change("minor_faults", start, end), PAGES, 20)
            self.assert_near(self.change("running_ns", start, end), 5 * MS, end - start - 19 * MS)
        whole = (before[0].start_ns, after[-1].end_ns)
        self.assertEqual(self.change("written_bytes", *whole), STEPS * WRITES * SIZE)

    def test_it_goes_on_when_the_program_closes_its_descriptors(self):
        self.run_case("closing", names=("usage.*", "MPI_Bcast", "MPI_Reduce"))
        start = select(self.rows, name="MPI_Bcast")[0].start_ns
        end = select(self.rows, name="MPI_Reduce")[-1].end_ns
        self.assertEqual(self.change("writes", start, end), STEPS * WRITES)
        self.assertEqual(self.remarks, [])

    def test_it_finds_the_time_without_a_processor(self):
        self.run_case("shared", names=("usage.*", "MPI_Barrier"))
        if not select(self.rows, name="usage.waiting_ns"):
            self.skipTest("the kernel has no schedstat")
        first, second = select(self.rows, name="MPI_Barrier")
        self.assertGreater(self.change("waiting_ns", first.start_ns, second.end_ns), 30 * MS)

    def test_the_readings_stay_within_the_rate(self):
        self.run_case("gaps", "usage@40")
        seconds, burst = (self.times[-1] - self.times[0]) / 1e9, 256
        self.assertLess(len(self.times), 40 * seconds + burst / 4)
        self.assertGreater(len(self.times), 40 / 8 * seconds)

    def test_many_threads_take_few_descriptors(self):
        self.run_case("threads")
        self.assertLess(self.told["descriptors"], THREADS / 2)
        threads = {row.thread for row in select(self.rows, name="usage.writes")}
        self.assertEqual(len(threads), THREADS + 1)
