"""The source `openmp`, and `idle_threads` from real samples, with GCC's runtime and LLVM's."""

import json
import os
import shutil
import subprocess
from collections import Counter

from harness import CACHE, MPICC, PROGRAMS, MpiTestCase, select, traced

REGION, BARRIER = "OpenMP parallel", "OpenMP barrier"
STEPS, TASKS, NAP_NS = 5, 8, 10**7
ON = {"MPE_SOURCES": "default,openmp", "OMP_WAIT_POLICY": "passive", "OMP_CANCELLATION": "true"}


def line_of(mark):
    lines = (PROGRAMS / "openmp_cases.c").read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"/* {mark} */"))


def length(rows):
    return sum(row.end_ns - row.start_ns for row in rows)


class EitherRuntime:
    def program(self, source="openmp_cases.c", link="plain", flags=(), **options):
        flags = ["-fopenmp", *flags]
        return self.build(source, link, flags, compiler=self.compiler(source), **options)

    def trace(self, *command, **variables):
        self.done = self.launch(1, *traced(*command), env={**ON, **variables})
        return self.read_log()

    def assert_regions(self, rows, by_thread):
        regions = select(rows, name=REGION)
        self.assertEqual(Counter(row.thread for row in regions), dict(enumerate(by_thread)))
        self.assertEqual([row for row in rows if row.flags & {"open", "unmatched"}], [])
        self.assertNotIn("openmp:", self.done.stderr)

    def test_each_thread_has_its_regions_and_their_barriers(self):
        rows = self.trace(self.program(), "napping")
        self.assert_regions(rows, [STEPS, STEPS])
        for thread in 0, 1:
            regions = select(rows, name=REGION, thread=thread)
            self.assertEqual({row.value for row in regions}, {thread})
            waits = select(rows, name=BARRIER, thread=thread)
            self.assertEqual([row.depth for row in waits], [1] * 2 * STEPS)
        naps = length(select(rows, name=REGION, thread=1)) - length(waits)
        self.assertGreaterEqual(naps, 2 * STEPS * NAP_NS)
        calls = select(rows, name="MPI_Barrier")
        for region, call in zip(regions, calls):
            self.assertLessEqual(region.end_ns, call.start_ns)
        report = json.loads(self.tool("analyze", self.logs()[0], "--json").stdout)
        self.assertIs(report["efficiency"]["threads"]["estimated"], False)
        self.assertEqual(report["efficiency"]["threads"]["count"], 2)
        if "libdw" in os.environ.get("MPELOG_FEATURES", "libdw"):
            sites = self.tool("stats", self.logs()[0], "--by", "callsite").stdout
            self.assertRegex(sites, rf"napping.* \(openmp_cases.c:{line_of('napping')}\)")

    def test_linked_and_with_a_runtime_that_starts_before_mpi(self):
        for link in "shared", "static":
            with self.subTest(link):
                self.done = self.launch(1, self.program(link=link), "early", env=ON)
                self.assert_regions(self.read_log(), [STEPS, STEPS])

    def test_every_construct_gives_its_result(self):
        rows = self.trace(self.program(), "constructs")
        self.assert_regions(rows, [9 * STEPS, 8 * STEPS])
        untraced = self.launch(1, self.program(), "constructs", env=ON)
        self.assertEqual(self.done.stdout, untraced.stdout)
        self.assertRegex(untraced.stdout, r"^\d+ 69 4 0 1\n")

    def test_tasks_at_a_barrier_are_no_waiting(self):
        rows = self.trace(self.program(), "tasks")
        self.assert_regions(rows, [1, 1])
        work = length(select(rows, name=REGION)) - length(select(rows, name=BARRIER))
        self.assertGreaterEqual(work, TASKS * NAP_NS)

    def test_nothing_is_logged_in_a_pause(self):
        self.assert_regions(self.trace(self.program(), "paused"), [1, 1])

    def test_a_library_and_runtime_that_are_loaded_later(self):
        library = self.program(shared_object=True)
        host = self.build("openmp_host.c", "plain")
        self.assert_regions(self.trace(host, library), [1, 1])

    def test_exceptions_inside_a_region(self):
        self.assert_regions(self.trace(self.program("openmp_throwing.cpp")), [1, 1])
        self.assertEqual(self.done.stdout, "6\n")

    def test_the_default_run_has_no_states_and_names_a_lopsided_loop(self):
        if len(os.sched_getaffinity(0)) < 2 or "libdw" not in os.getenv("MPELOG_FEATURES", "libdw"):
            self.skipTest("it needs two processors, and names of functions")
        cpus = ",".join(map(str, os.sched_getaffinity(0)))
        command = ["taskset", "-c", cpus, *traced(self.program(), "lopsided")]
        self.launch(1, *command, env={"OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": "active"})
        self.assertEqual(select(self.read_log(), name=REGION), [])
        report = json.loads(self.tool("analyze", self.logs()[0], "--json").stdout)
        self.assertIs(report["efficiency"]["threads"]["estimated"], True)
        causes = {finding.get("cause_kind"): finding for finding in report["findings"]}
        readings = self.read_log(None, "--name", "usage.waiting_ns")
        is_starved = "starved_threads" in self.tool("info", self.logs()[0]).stdout
        if is_starved or any(reading.value > 10**8 for reading in readings):
            self.skipTest("the machine is busy")
        self.assertEqual(causes["idle_threads"]["cause_function"], "lopsided")
        site = f"openmp_cases.c:{line_of('lopsided')}"
        self.assertEqual(causes["idle_threads"]["cause_site"], site)


class Gcc(EitherRuntime, MpiTestCase):
    def compiler(self, source):
        return ""

    def test_fortran(self):
        self.assert_regions(self.trace(self.program("openmp_loop.f90")), [1, 1])
        self.assertEqual(self.done.stdout, "6\n")

    def test_a_program_without_openmp_is_told_so(self):
        self.done = self.launch(2, *traced(self.build("greet.c", "plain")), env=ON)
        self.assertIn("loaded no OpenMP runtime", self.done.stderr)


class Llvm(EitherRuntime, MpiTestCase):
    def setUp(self):
        super().setUp()
        probe = ["clang", "-fopenmp", "-shared", "-xc", "-", "-o", self.directory / "probe"]
        found = shutil.which("clang") and subprocess.run(
            probe, input=b"#include <omp.h>\n", capture_output=True, check=False
        )
        if not found or found.returncode != 0:
            self.skipTest("it needs clang and its OpenMP runtime")

    def compiler(self, source):
        """MPI's compiler, with clang behind it."""
        library = "-DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX -lstdc++" * source.endswith(".cpp")
        script = CACHE / f"clang-for-{source}"
        if not script.exists():
            text = f'#!/bin/sh\nOMPI_CC=clang MPICH_CC=clang exec {MPICC} "$@" {library}\n'
            CACHE.mkdir(parents=True, exist_ok=True)
            fresh = script.with_name(f"{script.name}.{os.getpid()}")
            fresh.write_text(text)
            fresh.chmod(0o755)
            fresh.replace(script)
        return str(script)

    def test_a_tool_of_the_programs_own_keeps_its_place(self):
        rows = self.trace(self.program(flags=["-DOWN_TOOL"]), "napping")
        self.assertEqual(self.done.stdout, "own tool\n")
        self.assertIn("an OMPT tool of its own", self.done.stderr)
        self.assertEqual(select(rows, name=REGION), [])

    def test_a_runtime_that_takes_no_tool_is_reported(self):
        self.trace(self.program(), "napping", OMP_TOOL="disabled")
        self.assertIn("has not asked for a tool", self.done.stderr)
