"""The source `usage` finds known amounts, and lays them to the right gap between calls."""

import os
import pathlib
import unittest

from harness import select
from reports import report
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


class Placement(SourcedTestCase):
    def placement(self, log=None):
        rows = report(self, "info", log or self.logs()[0])["placement"]
        return {(row["key"], row["rank"], row["last_rank"]): row["value"] for row in rows}

    def test_it_has_the_threads_at_the_end_and_only_the_listed_variables(self):
        cpu = str(max(os.sched_getaffinity(0)))
        env = {"MPE_SOURCES": "usage", "OMP_PLACES": "cores", "LSB_JOBID": "41", "TOKEN": "secret"}
        program = self.build("known_usage.c")
        self.launch(2, program, "bound", cpu, "secret", env=env, timeout=60)
        found = self.placement()
        self.assertEqual(found["cpus", 0, 1], cpu)
        self.assertEqual((found["threads", 0, 0], found["threads", 1, 1]), ("1", "2"))
        self.assertEqual(found["host_cpus", 0, 1], str(os.sysconf("SC_NPROCESSORS_ONLN")))
        self.assertEqual((found["OMP_PLACES", 0, 1], found["job_id", 0, 1]), ("cores", "41"))
        self.assertIn(found["launcher", 0, 1], ("openmpi", "hydra"))
        self.assertNotIn("secret", str(found))

        log = self.logs()[0]
        self.assertRegex(self.tool("info", log).stdout, r"\nthreads +1 +0\n +2 +1\n")
        self.tool("check", log, "--salvage", "-o", "salvaged.slog")
        self.assertEqual(self.placement("salvaged.slog"), found)
        self.tool("convert", log, "--ranks", "1", "-o", "part.slog")
        del found["threads", 0, 0]
        self.assertEqual(self.placement("part.slog"), found)

    def test_none_records_none(self):
        self.trace("none", self.build("known_usage.c"), "threads")
        self.assertEqual(self.placement(), {})
