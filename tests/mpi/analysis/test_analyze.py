"""Real runs with planted delays, against what the programs measured themselves."""

import json

from harness import MpiTestCase, select
from troubled import PATIENCE_SECONDS, TroubledTestCase

LATE, SLOW = 1, 3
# For each case of delays.c: the pattern, and the ranks that wait for the late one.
CASES = {
    "receive": ("late_sender", [0]),
    "probe": ("late_sender", [0]),
    "matched_probe": ("late_sender", [0]),
    "wait_for_all": ("late_sender", [0]),
    "poll": ("late_sender", [0]),
    "wrong_order": ("wrong_order", [0]),
    "large_send": ("late_receiver", [0]),
    "synchronous_send": ("late_receiver", [0]),
    "eager_send": ("late_receiver", []),
    "stalled_send": ("late_receiver", [0]),
    "barrier_of_halves": ("wait_at_collective", [0, 2]),
    "allreduce_of_some": ("wait_at_collective", [3]),
    "nonblocking_barrier": ("wait_at_collective", [0, 2, 3]),
    "broadcast": ("late_broadcast", [0, 2, 3]),
    "reduce": ("early_reduce", [0]),
    "fence": ("wait_at_fence", [0, 2, 3]),
    "write_all": ("wait_at_io", [0, 2, 3]),
}


class PlantedDelays(MpiTestCase):
    def analyze(self, *options):
        return json.loads(self.tool("analyze", "delays.slog", "--json", *options).stdout)

    def assert_close(self, found, measured):
        self.assertAlmostEqual(found, measured, delta=0.1 * measured)

    def test_each_pattern(self):
        output = self.launch(4, self.build("delays.c"), "patterns").stdout
        lines = [line.split() for line in output.splitlines()]
        entered = {(case, int(rank)): int(ns) for case, rank, ns in lines}
        rows = self.read_log()
        for case, (pattern, waiters) in CASES.items():
            for rank in waiters or [0]:
                with self.subTest(case=case, rank=rank):
                    (region,) = select(rows, name=case, rank=rank)
                    window = f"--from={region.start_ns}ns", f"--until={region.end_ns}ns"
                    analysis = self.analyze(*window, "--ranks", rank)
                    found = sum(
                        row["ns"]
                        for row in analysis["waits"]
                        if (row["pattern"], row["caused_by"]) == (pattern, LATE)
                    )
                    # On a busy machine a loop of polls has pauses, which are given apart.
                    found += analysis["polling"]["between_ns"]
                    measured = entered[case, LATE] - entered[case, rank]
                    if waiters:
                        self.assert_close(found, measured)
                    else:
                        self.assertLess(found, 0.1 * measured)
        self.assertEqual(self.analyze()["root_causes"][0]["rank"], LATE)

    def test_work_between_polls_is_work(self):
        worked_ns = int(self.launch(2, self.build("delays.c"), "overlap").stdout)
        found = self.analyze("--ranks", 0)
        self.assertGreater(found["efficiency"]["parallel"] * found["run_ns"], 0.99 * worked_ns)

    def test_the_efficiency_is_withheld_if_the_calls_that_wait_are_left_out(self):
        self.launch(2, self.build("delays.c"), "overlap", env={"MPE_EXCLUDE": "test"})
        found = self.analyze()
        self.assertIsNone(found["efficiency"]["parallel"])
        self.assertIn("left out the family test", found["notes"][0])

    def run_chain(self, slow_ms):
        """Returns the time of the run and of the slow rank's work."""
        output = self.launch(8, self.build("delays.c"), "chain", slow_ms).stdout
        ranks = sorted([int(word) for word in line.split()] for line in output.splitlines())
        return max(rank[2] for rank in ranks) - min(rank[1] for rank in ranks), ranks[SLOW][3]

    def test_a_slow_rank_in_a_chain_of_8(self):
        changed_ns, less_work = self.run_chain(100)
        (self.directory / "delays.slog").unlink()
        _, work = self.run_chain(200)
        rows = self.read_log()
        began = min(row.end_ns for row in select(rows, name="MPI_Barrier"))
        for target in "solve", f"rank{SLOW}":
            found = self.analyze(f"--from={began}ns", f"--what-if={target}={less_work / work}")
            self.assert_close(found["what_if"]["changed_ns"], changed_ns)
        causes = found["root_causes"]
        self.assertEqual(causes[0]["rank"], SLOW)
        self.assertGreater(causes[0]["ns"], 0.8 * sum(row["ns"] for row in causes))
        first = found["findings"][0]
        self.assertEqual((first["kind"], sorted(first["ranks"])), ("late_sender", [4, 5, 6, 7]))
        self.assertEqual((first["caused_by"], first["cause_region"]), ([SLOW], "solve"))
        self.assert_close(found["critical_path"]["by_region"][0]["ns"], work)


class Hangs(TroubledTestCase):
    def test_a_recovered_deadlock_is_the_first_finding(self):
        def start():
            scripts = "recv,1,7", "recv,0,8"
            program = self.build("scripted.c")
            return self.launch(2, program, *scripts, status=None, timeout=PATIENCE_SECONDS)

        def facts():
            return json.loads(self.tool("stuck", self.spool, "--json").stdout)

        with self.running(2, start):
            self.wait_until(lambda: facts()["deadlock"])
        self.wait_until(lambda: not facts()["running"])
        self.recover()
        first = json.loads(self.tool("analyze", "recovered.slog", "--json").stdout)["findings"][0]
        self.assertEqual((first["kind"], first["caused_by"]), ("hang", [0, 1]))
        said = self.tool("stuck", "recovered.slog").stdout.splitlines()
        self.assertCountEqual(first["details"], filter(None, said))
