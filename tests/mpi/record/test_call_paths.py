"""The callers that `callsite:auto` records, on stacks that are hard to tell apart or to follow."""

import platform
import unittest

from reports import report, warnings_of
from sourced import SourcedTestCase, offers

SOURCE = "call_paths.c"
MOST_AUTO_SITES = 16384


class CallPaths(SourcedTestCase):
    def paths(self, case, *flags, sources="callsite:auto"):
        """Barriers for each tuple of marked lines, the innermost first."""
        self.trace(sources, self.build(SOURCE, flags=list(flags)), case)
        self.assertEqual((self.remarks, warnings_of(self, self.logs()[0])), ([], {}))
        paths = {}
        for (name, *marks), count in self.calls_by_line(SOURCE, "callpath").items():
            if name == "MPI_Barrier":
                path = tuple(filter(None, marks))
                paths[path] = paths.get(path, 0) + count
        return paths

    @unittest.skipUnless(offers("cputime"), "libunwind is not installed")
    def test_the_callers_of_a_wrapper_are_told_apart(self):
        inner = ("call", "middle", "wrapper")
        expected = {(*inner, "always"): 60, (*inner, "half"): 30, (*inner, "third"): 20}
        for flags in (["-O2", "-fomit-frame-pointer"], ["-O0"]):
            self.assertEqual(self.paths("wrappers", *flags), expected)

    @unittest.skipUnless(offers("cputime"), "libunwind is not installed")
    def test_a_return_address_that_is_left_on_the_stack_does_not_count(self):
        self.assertEqual(
            self.paths("arrays", "-O2"),
            {("below arrays", "small"): 10, ("below arrays", "large"): 10},
        )

    @unittest.skipUnless(offers("cputime"), "libunwind is not installed")
    def test_a_path_ends_where_it_repeats(self):
        self.assertEqual(
            self.paths("recursion", "-O0"),
            {
                ("each level", "top"): 1,
                ("each level", "down", "top"): 1,
                ("each level", "down"): 999,
            },
        )

    def test_a_tree_of_calls_does_not_fill_the_table(self):
        self.assertEqual(self.paths("tree", "-O0"), {("leaf",): 8**6})
        rows = report(self, "stats", self.logs()[0], "--by=callpath", "--all")["names"]
        self.assertLess(len(rows), MOST_AUTO_SITES)

    def test_odd_stacks_and_code_do_no_harm(self):
        # Without libunwind, a fixed depth trusts every table.
        for sources in ("callsite:auto", "callsite:64")[: 1 + offers("cputime")]:
            paths = self.paths("stacks", "-O2", sources=sources)
            self.assertEqual(({path[0] for path in paths}, sum(paths.values())), ({"call"}, 50))

    def test_without_libunwind_each_call_still_has_its_line(self):
        (self.directory / f"libunwind-{platform.machine()}.so.8").write_text("no library")
        paths = [str(self.directory), self.environment.get("LD_LIBRARY_PATH")]
        self.environment["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
        self.assertEqual(self.paths("stacks", "-O2"), {("call",): 50})
        (self.directory / self.logs()[0]).unlink()
        source = "call_sites.F90"
        flags = ["-O0", "-DROUNDS=5000", "-Wl,--build-id"]
        self.trace("callsite:auto", self.build(source, flags=flags))
        calls = self.calls_by_line(source)
        self.assertEqual([calls["MPI_Barrier", mark] for mark in ("thrice", "inner")], [5000, 5000])
