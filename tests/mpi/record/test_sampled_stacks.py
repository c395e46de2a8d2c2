"""Samples hold nothing from a pause, and no frame of the logging library."""

import functools
import re
import shutil
import subprocess
import unittest

from harness import MPI, PREFIX, select, traced
from reports import report
from sourced import MS, SourcedTestCase, offers

OWN_WORK = "(logging)"


@functools.cache
def own_functions():
    """Those that the library does not export, and that no other library has too."""
    [library] = PREFIX.glob(f"lib/libmpelog-{MPI.name}.so.*")
    listed = subprocess.run(["nm", library], capture_output=True, text=True, check=True).stdout
    hidden = {name for name in re.findall(r" t (\w+)", listed) if "_" in name.strip("_")}
    return hidden - set(re.findall(r" T (\w+)", listed))


@unittest.skipUnless(offers("cputime"), "libunwind is not installed")
class Pauses(SourcedTestCase):
    def test_no_time_of_a_pause_is_in_any_sample(self):
        program = self.build("sampled_calls.c", flags=["-DLINKED"])
        for case in ("pauses", "stops"):
            with self.subTest(case):
                self.trace("cputime@10", program, case)
                rows = self.read_log()
                self.assertEqual(self.time_under("unwanted"), 0)
                for thread in (0, 1):
                    sampled = sum(row.value for row in select(rows, name="cputime", thread=thread))
                    self.assertLess(sampled, self.told[f"thread{thread}"] + 10 * MS)
                    self.assertGreater(sampled, self.told[f"thread{thread}"] / 2)


@unittest.skipUnless(offers("cputime"), "libunwind is not installed")
class OwnFrames(SourcedTestCase):
    def assert_none_is_ours(self):
        names = ["--name", "cputime", "--name", "MPI_Barrier"]
        sites = report(self, "print", self.logs()[0], *names)["sites"]
        frames = [frame for site in sites for frame in site["frames"]]
        self.assertEqual({frame["function"] for frame in frames} & own_functions(), set())
        self.assertNotRegex(" ".join(frame["label"] for frame in frames), r"mpelog|wrappers\.c")
        for stack in self.stacks():
            self.assertNotIn(OWN_WORK, stack[:-1])

    def assert_all_within(self, caller, call):
        """But for the loop and its look at the clock."""
        below = {}
        for stack, ns in self.stacks().items():
            if caller in stack:
                rest = stack[stack.index(caller) + 1 :]
                below[rest] = below.get(rest, 0) + ns
                self.assertLessEqual(sum(name.lstrip("P") == call for name in rest), 1, stack)
        within = sum(ns for rest, ns in below.items() if rest and rest[0].lstrip("P") == call)
        self.assertGreater(within, 0.6 * sum(below.values()), below)

    def test_in_c_however_the_library_comes_in(self):
        for link in ("shared", "static", "plain"):
            with self.subTest(link):
                command = [self.build("sampled_calls.c", link), "calls"]
                command = traced(*command) if link == "plain" else command
                self.trace("cputime@1000,callsite:8", *command)
                self.assert_none_is_ours()
                self.assert_all_within("sends", "MPI_Send")
                self.assert_all_within("polls", "MPI_Iprobe")
                self.assert_all_within("reduces", "MPI_Reduce_local")
                self.assertGreater(self.time_under("MPI_Send", OWN_WORK), 0)
                self.assertGreater(self.time_under("reduces", "slow_sum"), 30 * MS)

    def test_in_a_stripped_program_that_holds_the_library(self):
        program = shutil.copy(self.build("sampled_calls.c", "static"), self.directory)
        self.execute("strip", program)
        self.trace("cputime@1000", program, "calls")
        self.assertGreater(self.time_under(OWN_WORK), 0)

    def test_in_fortran(self):
        self.environment["MPE_INCLUDE"] = "all"
        for link in ("shared", "static", "plain"):
            with self.subTest(link):
                command = [self.build("sampled_calls.F90", link, ["-Wl,--build-id"])]
                command = traced(*command) if link == "plain" else command
                self.trace("cputime@1000,callsite", *command)
                self.assert_none_is_ours()
                self.assertGreater(self.time_under("MPI_Send"), 0)
