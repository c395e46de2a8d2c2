"""Programs plant known values, and the sources must find them."""

import itertools
import mmap
import re
import unittest

from harness import select, traced
from reports import matrix_of, report, warnings_of
from sourced import MS, SourcedTestCase, changes, offers

PAGES = 1000
# The first use of a page of code or stack faults too.
STRAY_FAULTS = 20
# A sample stands for the time since the one before, at the kernel's slowest tick.
SAMPLE_NS = 10 * MS


class Counters(SourcedTestCase):
    def assert_faults(self, rows, counter):
        found = changes(rows, counter, "touch")
        self.assertEqual(set(found), {(0, 0), (1, 0)})
        for rank in (0, 1):
            self.assert_near(found[rank, 0], PAGES * (rank + 1), STRAY_FAULTS)
            by_hand = changes(rows, counter, "touch by hand")[rank, 0]
            self.assert_near(by_hand, PAGES // 2, STRAY_FAULTS)

    def test_rusage_finds_faults_time_switches_and_memory(self):
        self.trace("rusage", self.planted(), "faults", ranks=2)
        rows = self.read_log()
        self.assert_faults(rows, "rusage.minor_faults")
        burnt = sum(changes(rows, "rusage.cpu_ns", "burn").values())
        self.assert_near(burnt, self.told["burnt"], 10 * MS)
        self.assertLess(changes(rows, "rusage.cpu_ns", "nap")[0, 0], 15 * MS)
        self.assert_near(changes(rows, "rusage.voluntary_switches", "nap")[0, 0], 18, 6)
        self.assertLess(changes(rows, "rusage.major_faults", "touch")[0, 0], STRAY_FAULTS)
        peak = select(rows, name="rusage.peak_memory_bytes", rank=1)[-1].value
        self.assert_near(peak, 2.5 * PAGES * mmap.PAGESIZE, 1 << 30)
        [row] = [
            row
            for row in report(self, "stats", "planted.slog")["counters"]
            if (row["counter"], row["name"]) == ("rusage.minor_faults", "touch")
        ]
        self.assert_near(row["inclusive"], 3 * PAGES, 2 * STRAY_FAULTS)
        self.assertEqual((self.remarks, warnings_of(self, "planted.slog")), ([], {}))

    @unittest.skipUnless(offers("perf"), "perf_event_open is not permitted")
    def test_perf_counts_software_events(self):
        self.trace("perf:Page_Faults, task-clock, perf:faults", self.planted(), "faults", ranks=2)
        rows = self.read_log()
        names = {row.name for row in select(rows, kind="counter")}
        self.assertEqual(names, {"perf.page-faults", "perf.task-clock"})
        self.assert_faults(rows, "perf.page-faults")
        # This clock also runs while a virtual machine is held up.
        burnt = sum(changes(rows, "perf.task-clock", "burn").values())
        lasted = sum(row.end_ns - row.start_ns for row in select(rows, name="burn"))
        self.assertTrue(0.9 * self.told["burnt"] < burnt < 1.1 * lasted + SAMPLE_NS, burnt)

    @unittest.skipUnless(offers("papi"), "PAPI is not installed")
    def test_papi_reads_counters_that_the_program_defines_later(self):
        solved, residual = "sde:::Solver::solved", "sde:::Solver::residual"
        program = self.planted("-DWITH_SDE", "-lsde")
        events = f"papi:{solved},perf::PAGE-FAULTS,NO_SUCH_EVENT,papi:{residual}"
        self.trace(events, program, "software-counters", ranks=2)
        rows = self.read_log()
        self.assertEqual(changes(rows, f"papi.{solved}", "solve"), {(0, 0): 4242, (1, 0): 4243})
        self.assertEqual(changes(rows, f"papi.{residual}", "solve")[0, 0], 1235)
        self.assertEqual(select(rows, name=f"papi.{solved}")[0].value, 0)
        self.assertIn("leaving out papi:NO_SUCH_EVENT", self.remarks[-1])
        # PAPI has this component only on processors that it knows.
        if len(self.remarks) == 1:
            faults = changes(rows, "papi.perf::PAGE-FAULTS", "solve")[0, 0]
            self.assert_near(faults, PAGES, STRAY_FAULTS)

    @unittest.skipUnless(offers("papi"), "PAPI is not installed")
    def test_papi_is_loaded_on_request_and_has_a_set_for_each_component(self):
        self.environment["LD_DEBUG"] = "files"
        loads = {
            sources: self.execute(self.planted(), "serial", env={"MPE_SOURCES": sources}).stderr
            for sources in ("rusage", "papi:PAPI_TOT_CYC")
        }
        del self.environment["LD_DEBUG"]
        self.assertNotRegex(loads["rusage"], "libpapi|libunwind-")
        [name] = set(re.findall(r"file=(libpapi\S+)", loads["papi:PAPI_TOT_CYC"]))
        (self.directory / name).symlink_to(self.build("two_components.c", "no-mpi", (), True))
        self.environment["LD_LIBRARY_PATH"] = self.directory
        self.trace("papi:PAPI_TOT_CYC,rapl:::ENERGY,PAPI_TOT_INS", self.planted(), "threads")
        rows = self.read_log()
        for counter, step in (("papi.PAPI_TOT_CYC", 1), ("papi.PAPI_TOT_INS", 3)):
            self.assertEqual(changes(rows, counter, "touch"), {(0, n): step for n in (1, 2, 3, 4)})
        self.assertEqual({row.thread for row in select(rows, name="papi.rapl:::ENERGY")}, {0})
        self.trace("papi:rapl:::ENERGY", self.planted(), "faults")
        rows = self.read_log()
        readings = select(rows, kind="counter")
        self.assertEqual([row.value for row in readings][:1], [2])
        self.assertGreater(readings[0].start_ns, select(rows, name="nap")[0].end_ns)
        self.assertEqual(self.remarks, [])

    def test_calls_get_readings_at_the_given_rate_and_polls_still_add_up(self):
        self.trace("rusage@50", self.planted(), "many-calls")
        rows = self.read_log(None, "--name", "rusage.cpu_ns", "--name", "MPI_Iprobe")
        readings = select(rows, kind="counter")
        gaps = [b.start_ns - a.start_ns for a, b in itertools.pairwise(readings[:-1])]
        self.assertGreater(len(gaps), 1)
        self.assertGreater((readings[-2].start_ns - readings[0].start_ns) / len(gaps), 15 * MS)
        self.assertEqual([row.value for row in readings], sorted(row.value for row in readings))
        self.assertEqual(sum(row.calls for row in select(rows, kind="state")), self.told["polls"])

    def test_what_is_unknown_is_named_once_and_the_rest_goes_on(self):
        sources = "bogus, RUSAGE;callsite:0 cputime@fast,perf,rusage:x,\x1b[31m"
        self.trace(f"{sources},callsite@5", self.planted(), "faults", ranks=2)
        self.assert_faults(self.read_log(), "rusage.minor_faults")
        self.assertEqual(
            [line.removeprefix("mpelog: MPE_SOURCES: leaving out ") for line in self.remarks],
            [
                "bogus: there is no such source; see 'mpelog run --list-sources'",
                "cputime: after the @, expected a rate from 1 to 1000000 a second",
                "perf: expected perf:EVENT[@RATE]",
                "rusage:x: expected rusage[@RATE]",
                "?[31m: there is no such source; see 'mpelog run --list-sources'",
                "callsite: expected callsite[:DEPTH]",
                "callsite: expected a depth from 1 to 64, not '0'",
            ],
        )
        self.assertEqual(warnings_of(self, "planted.slog"), {"failed_sources": 14})

    def test_the_list_names_every_source(self):
        lines = self.tool("run", "--list-sources").stdout.splitlines()
        self.assertEqual(
            [line.split()[0] for line in lines[:-2] if not line.startswith(" ")],
            [
                "usage[@RATE]",
                "rusage[@RATE]",
                "papi:EVENT[@RATE]",
                "perf:EVENT[@RATE]",
                "callsite[:DEPTH]",
                "cputime[@RATE]",
                "openmp",
            ],
        )
        self.assertIn("    minor_faults", lines)


class CallSites(SourcedTestCase):
    def test_each_call_has_its_own_line(self):
        self.trace("callsite,rusage", self.planted(), "sites", ranks=2)
        with_counters = self.calls_by_line("planted.c")
        self.trace("callsite", self.planted(), "sites", ranks=2)
        expected = {
            ("MPI_Init", "init"): 2,
            ("MPI_Barrier", "thrice"): 6,
            ("MPI_Barrier", "five times"): 10,
            ("MPI_Barrier", "shared"): 4,
            ("MPI_Iprobe", "one poll"): 200,
            ("MPI_Iprobe", "other poll"): 100,
            ("MPI_Recv_init", "prepare"): 2,
            ("MPI_Test", "test"): 2,
            ("MPI_Testany", "test any"): 2,
            ("MPI_Start", "start"): 2,
            ("MPI_Isend", "send"): 2,
            ("MPI_Waitall", "wait"): 2,
            ("MPI_Request_free", "free"): 2,
            ("MPI_Sendrecv_replace", None): 2,
            ("MPI_Finalize", "finalize"): 2,
        }
        self.assertEqual(self.calls_by_line("planted.c"), expected)
        self.assertEqual(with_counters, expected)
        self.assertLess(len(select(self.read_log(), name="MPI_Iprobe")), 100)
        self.assertEqual(matrix_of(self, "planted.slog"), {(0, 1): (3, 16), (1, 0): (3, 16)})
        self.assertEqual(warnings_of(self, "planted.slog"), {})

    def test_a_depth_tells_paths_apart(self):
        self.assert_paths(self.planted("-fomit-frame-pointer"))
        self.assert_paths(self.planted("-fno-omit-frame-pointer"))

    def assert_paths(self, program):
        self.trace("callsite:64", program, "sites", ranks=2)
        calls = self.calls_by_line("planted.c", "callpath")
        self.assertEqual(calls.get(("MPI_Testany", "test any", "case")), 2)
        self.assertEqual(
            {key[1:]: count for key, count in calls.items() if key[0] == "MPI_Barrier"},
            {
                ("thrice", "case"): 6,
                ("five times", "case"): 10,
                ("shared", "first path", "case"): 2,
                ("shared", "second path", "case"): 2,
            },
        )

    def test_fortran_calls_have_the_programs_lines(self):
        source = "call_sites.F90"
        expected = {
            ("MPI_Barrier", "thrice"): 3,
            ("MPI_Barrier", "inner"): 3,
            ("MPI_Allreduce", "sum"): 3,
            ("MPI_Comm_get_attr", "attribute"): 3,
        }
        unmarked = {(None,), ("init",), ("finalize",)}
        self.environment["MPE_INCLUDE"] = "all"
        for flags, link in ((["-O0"], "shared"), (["-O0", "-DUSES_F08"], "plain")):
            # conda-forge's gfortran adds no build id by itself.
            command = [self.build(source, link, [*flags, "-Wl,--build-id"])]
            command = command if link == "shared" else traced(*command)
            self.trace("callsite", *command)
            calls = self.calls_by_line(source)
            # gfortran gives a call that has only an output the line of its program unit.
            ends = {key[0]: calls.pop(key) for key in list(calls) if key[1:] in unmarked}
            self.assertEqual((calls, ends), (expected, {"MPI_Init": 1, "MPI_Finalize": 1}))
        self.trace("callsite:2", *command)
        self.assertEqual(self.calls_by_line(source, "callpath")["MPI_Barrier", "inner", "path"], 3)


@unittest.skipUnless(offers("cputime"), "libunwind is not installed")
class Samples(SourcedTestCase):
    def test_time_is_split_as_the_program_has_measured_it(self):
        self.trace("cputime@200", self.planted(), "split")
        seventy, thirty = (self.time_under("main", "split", name) for name in ("seventy", "thirty"))
        planted = self.told["seventy"], self.told["thirty"]
        self.assertAlmostEqual(seventy / (seventy + thirty), planted[0] / sum(planted), delta=0.07)
        self.assertAlmostEqual(seventy + thirty, sum(planted), delta=4 * SAMPLE_NS)
        inside = self.time_under("split", "MPI_Reduce_local", "burn_in_reduction")
        self.assertAlmostEqual(inside, self.told["inside"], delta=3 * SAMPLE_NS)
        rows = self.read_log()
        self.assertEqual({row.thread for row in rows}, {0})
        self.assert_near(len(select(rows, name="cputime")), 30, 130)
        [call] = select(rows, name="MPI_Reduce_local")
        during = [
            r for r in select(rows, name="cputime") if call.start_ns < r.start_ns < call.end_ns
        ]
        self.assertEqual(sum(row.value for row in during), inside)

    def test_threads_that_end_keep_their_own_readings_and_samples(self):
        self.trace("rusage,cputime", self.planted(), "threads")
        rows = self.read_log()
        found = changes(rows, "rusage.minor_faults", "touch")
        for thread in (1, 2, 3, 4):
            self.assert_near(found[0, thread], 500 * thread, STRAY_FAULTS)
            spent = select(rows, name="rusage.cpu_ns", thread=thread)[-1].value
            sampled = sum(row.value for row in select(rows, name="cputime", thread=thread))
            self.assertTrue(0 < sampled <= spent and spent > 30 * MS, (sampled, spent))
        self.assertGreater(self.time_under("work_in_thread", "thirty"), 40 * MS)

    def test_threads_that_log_nothing_are_found_and_keep_their_index(self):
        self.trace("cputime", self.planted(), "workers")
        self.assert_near(self.time_under("never_logs"), 200 * MS, 200 * MS + SAMPLE_NS)
        self.assert_near(self.time_under("logs_late"), 170 * MS, 220 * MS)
        rows = self.read_log()
        self.assertEqual({row.thread for row in rows}, {0, 1, 2})
        [touch] = select(rows, name="touch")
        samples = select(rows, name="cputime", thread=touch.thread)
        self.assertTrue(samples[0].start_ns < touch.start_ns < samples[-1].start_ns)
        self.assertEqual((self.remarks, warnings_of(self, "planted.slog")), ([], {}))

    def assert_touched_and_burnt(self, region="touch"):
        found = changes(self.read_log(), "rusage.minor_faults", region)
        self.assert_near(found[0, 0], PAGES, 3 * STRAY_FAULTS)
        self.assertAlmostEqual(self.time_under("main", "seventy"), 70 * MS, delta=3 * SAMPLE_NS)

    def test_a_killed_job_keeps_its_readings_and_samples(self):
        self.environment["OMPI_MCA_odls_base_sigkill_timeout"] = "0"
        self.trace("rusage,cputime", self.planted(), "die", status=None)
        self.tool("merge", self.spool, "-o", "dead.slog")
        self.assert_touched_and_burnt()
        self.assertEqual({row.thread for row in self.read_log()}, {0})

    def test_they_begin_with_an_annotation_before_mpi(self):
        self.trace("rusage,cputime", self.planted(), "early")
        self.assert_touched_and_burnt("early")

    def test_they_work_without_mpi_up_to_a_flush_or_the_last_thread(self):
        for case in ("serial", "main-ends"):
            self.execute(self.planted(), case, env={"MPE_SOURCES": "rusage,cputime"}, timeout=60)
            self.assert_touched_and_burnt()
            (self.directory / "planted.slog").unlink()
