"""A finding's parts agree, and a figure that is presumed or lacks records says so."""

import random
from collections import Counter

from runs import COLLECTIVE, COMMUNICATOR, AnalysisCase, Run, by

US = 1000
DATATYPE, SOME_CALLS, HAS_GAPS, WAS_PAUSED = 10, 2, 1, 4
EFFICIENCIES = "parallel", "load_balance", "communication", "serialisation", "transfer"


def lockstep(works):
    """Each step has the work of each rank, and then an MPI_Allreduce of 10 ns."""
    run, now = Run(), 0
    for step in works:
        run.collective("Allreduce", [now + ns for ns in step], now + max(step) + 10)
        now += max(step) + 10
    run.ends = [now] * len(works[0])
    return run


def work_between_polls():
    """Rank 0 polls for 1 ms and works for 9 ms in turn, until rank 1 sends at 100 ms."""
    run = Run(*[100_010 * US] * 2).send(1, 0, 100_000 * US, 0, 100_010 * US)
    for start in range(0, 100_000 * US, 10_000 * US):
        run.call(0, "Test", start, start + 1000 * US, calls=20000, inside_ns=700 * US)
    return run.call(0, "Test", 100_000 * US, 100_010 * US)


def without(run, family, *calls):
    run.ranks = {rank: {"selection": SOME_CALLS} for rank in range(len(run.ends))}
    run.tables["omission"] = [{"family": family, "name": call} for call in calls or [""]]
    return run


class Presumptions(AnalysisCase):
    def test_a_pause_between_polls_is_work(self):
        found = self.analyze(work_between_polls())
        self.assertAlmostEqual(found["efficiency"]["parallel"], 0.95, delta=0.001)
        self.assertEqual(by(found["patterns"], "pattern"), {"late_sender": 10_000 * US})
        self.assertEqual(found["polling"]["between_ns"], 90_000 * US)
        caveat = "pauses between polls count as work"
        for figure in "efficiency", "replay", "waits", "critical_path", "polling":
            self.assertIn(caveat, found["caveats"][figure])
        self.assertIn(f"95.0% ({caveat}", self.output("analyze", "a.slog").splitlines()[0])

    def test_short_pauses_are_work_too_if_they_have_room_for_any(self):
        for calls, waited, presumed in (100, 600 * US, 0), (10000, 1000 * US, 400 * US):
            run = Run(*[2000 * US] * 2).send(1, 0, 1000 * US, 0, 1002 * US)
            run.call(0, "Test", 0, 1000 * US, calls=calls, inside_ns=600 * US)
            found = self.analyze(run.call(0, "Test", 1001 * US, 1002 * US))
            (wait,) = [row for row in found["findings"] if row["kind"] == "late_sender"]
            self.assertEqual((wait["ns"], wait["presumed_ns"]), (waited, presumed))
            self.assertEqual("tight loop" in str(found["caveats"]["efficiency"]), presumed > 0)

    def test_each_presumed_loss_says_how_much_is_presumed(self):
        def run():
            return Run(900 * US, 900 * US)

        held = run().collective("Bcast", [100 * US, 400 * US], 410 * US, peer=0)
        stalled = run().call(1, "Irecv", 10 * US, 11 * US).call(1, "Wait", 400 * US, 430 * US)
        stalled.call(0, "Send", 100 * US, 420 * US).message(0, 1, 100 * US, 10 * US, 430 * US)
        polled = run().call(0, "Test", 0, 300 * US, calls=9, inside_ns=300 * US)
        polled.receive(1, 0, 400 * US, 300 * US, 410 * US)
        left = run().call(0, "Send", 100 * US, 400 * US, flags=["failed"])
        for words, case in ("held", held), ("back in", stalled), ("polls", polled), ("jump", left):
            with self.subTest(words):
                found = self.analyze(case)
                (finding,) = found["findings"]
                self.assertEqual(finding["presumed_ns"], 300 * US)
                (caveat,) = finding["caveats"]
                self.assertRegex(caveat, f"^for 300 us it is presumed that .*{words}")
                self.assertIn(caveat, found["caveats"]["efficiency" if case is left else "waits"])
                self.assertIn(caveat, found["caveats"]["critical_path"])
                self.assertIn(f"   Caveat: {caveat}.", self.output("analyze", "a.slog"))

    def test_measured_figures_have_no_caveat_and_estimates_always_do(self):
        found = self.analyze(lockstep([[1000, 9000]]))
        self.assertEqual([row["caveats"] for row in found["findings"]], [[]])
        self.assertEqual({key for key, on in found["caveats"].items() if on}, {"replay", "tracer"})
        text = self.output("analyze", "a.slog")
        self.assertIn("Serialisation and transfer: estimated by a replay.", text)
        self.assertRegex(text, r"instant network: .*, estimated by a replay\n$")

    def test_a_region_is_blamed_only_if_no_other_could_be_the_cause(self):
        run = Run(9000, 9000).state(1, "forces", 0, 3000).collective("Barrier", [0, 3000], 3010)
        run.state(1, "output", 3010, 4510).collective("Allreduce", [3010, 4510], 4520)
        found = self.analyze(run)["findings"]
        self.assertEqual(
            [(row["call"], row["cause_region"]) for row in found],
            [("MPI_Barrier", "forces"), ("MPI_Allreduce", None)],
        )


class Windows(AnalysisCase):
    def causes_in(self, run, finding):
        window = f"--from={finding['from_ns']}ns", f"--until={finding['until_ns']}ns"
        found = self.analyze(run, *window, f"--ranks={finding['worst']['rank']}")
        return list(by(found["root_causes"], "rank"))

    def test_a_stall_of_another_rank_is_not_shown(self):
        run = lockstep([[1000, 5000, 1000, 21000 if at == 20 else 1000] for at in range(40)])
        (finding,) = self.analyze(run)["findings"]
        self.assertEqual(finding["caused_by"], [1])
        self.assertEqual(finding["until_ns"] - finding["from_ns"], 4000)
        self.assertEqual(self.causes_in(run, finding), [1])

    def test_the_case_is_the_first_causes_in_any_run(self):
        for seed in range(8):
            draw = random.Random(seed)
            works = [[int(900 * draw.paretovariate(1.5)) for _ in range(4)] for _ in range(30)]
            first = self.analyze(lockstep(works))["findings"][0]
            self.assertEqual(self.causes_in(lockstep(works), first)[0], first["caused_by"][0], seed)
            self.assertIn(first["worst"]["rank"], first["ranks"])

    def test_the_case_is_on_a_rank_that_is_named(self):
        run = Run(90000, 90000, 90000).receive(1, 2, 82000, 79000, 82010)
        for start in range(0, 60000, 2000):
            run.receive(1, 0, start + 1000, start, start + 1010)
        first = self.analyze(run)["findings"][0]
        self.assertEqual((first["ranks"], first["worst"]["rank"]), ([0], 0))

    def test_a_slow_call_is_shown_where_it_is_placed(self):
        run = Run(90000, 90000).state(0, "dump", 0, 80000).call(1, "File_write", 0, 5000)
        for start in range(0, 80000, 2000):
            run.call(0, "File_write", start + 1, start + 1000)
        first = self.analyze(run.call(0, "File_write", 81000, 84000))["findings"][0]
        self.assertEqual(
            (first["ranks"], first["region"], first["worst"]["rank"]), ([0], "dump", 0)
        )
        self.assertLess(first["until_ns"], 80000)

    def test_a_slow_call_names_the_ranks_that_lose_time_in_the_window(self):
        run = Run(90000, 90000).call(0, "File_write", 0, 50000).call(1, "File_write", 70000, 80000)
        self.assertEqual(self.analyze(run, "--from=60000ns")["findings"][0]["ranks"], [1])

    def test_and_not_those_that_only_wait_in_it(self):
        run = Run(90000, 90000).receive(1, 0, 40000, 0, 40010).receive(0, 1, 50000, 50010, 89000)
        ranks = {row["kind"]: row["ranks"] for row in self.analyze(run)["findings"]}
        self.assertEqual(ranks, {"late_sender": [0], "transfer": [1]})


class Contradictions(AnalysisCase):
    def test_a_wait_in_finalize_is_not_denied(self):
        found = self.analyze(Run(100, 9000))
        self.assertEqual(found["findings"][0]["kind"], "wait_at_finalize")
        self.assertEqual(
            found["notes"], ["The log has no calls that communicate before MPI_Finalize."]
        )

    def test_a_call_that_may_wait_is_not_called_bookkeeping(self):
        found = self.analyze(Run(9000, 9000).call(0, "Intercomm_create", 100, 8000))
        self.assertEqual([row["kind"] for row in found["findings"]], ["transfer"])
        self.assertIn("does not say for whom", found["findings"][0]["title"])
        self.assertEqual(len(found["notes"]), 1)
        self.assertIn("name no partner", found["caveats"]["replay"][1])

    def test_a_finding_is_no_larger_than_its_row_of_the_table(self):
        run = Run(9000, 9000).receive(1, 0, 4000, 1000, 4500, tag=2)
        run.receive(1, 0, 1100, 4600, 4700, tag=1).receive(1, 0, 6000, 5000, 6010)
        found = self.analyze(run)
        self.assertEqual(by(found["findings"], "kind"), {"wrong_order": 3000, "late_sender": 1000})
        self.assertEqual(by(found["patterns"], "pattern")["wrong_order"], 3000)

    def test_a_low_efficiency_has_a_finding(self):
        run = Run(100000)
        for at, call in enumerate(["Wait", "Waitall", "Waitany", "Send", "Recv"]):
            run.call(0, call, at * 10000, at * 10000 + 8000 + at)
        found = self.analyze(run)
        self.assertLess(found["efficiency"]["parallel"], 0.6)
        self.assertEqual([row["call"] for row in found["findings"]], ["MPI_Recv"])

    def test_an_empty_window_gets_no_all_clear(self):
        self.save(lockstep([[1000, 9000]]).log())
        self.assertNotIn("No findings", self.output("analyze", "a.slog", "--from=1s"))


class Lacks(AnalysisCase):
    def even(self):
        return lockstep([[9000, 9000]] * 3)

    def assert_withheld(self, run, kind):
        found = self.analyze(run.state(0, "solve", 10, 900))
        for row in found["efficiency"], *found["efficiency"]["regions"]:
            self.assertEqual([row[key] for key in EFFICIENCIES], [None] * 5)
        self.assertIsNone(found["what_if"]["instant_network_ns"])
        self.assertEqual([lack["kind"] for lack in found["lacks"]], [kind])
        self.assertIn(found["lacks"][0]["text"], found["notes"][0])
        self.assertIn("log lacks", found["caveats"]["critical_path"][0])
        text = self.output("analyze", "a.slog")
        self.assertIn("unknown parallel efficiency (withheld", text)
        self.assertIn("Caveat on the path", text)
        self.assertNotIn("No findings", text)

    def test_left_out_calls_that_may_wait(self):
        self.assert_withheld(without(self.even(), COLLECTIVE), "left_out_calls")
        self.assert_withheld(without(self.even(), COLLECTIVE, "MPI_Bcast"), "left_out_calls")
        self.assert_withheld(without(self.even(), COMMUNICATOR, "MPI_Comm_dup"), "left_out_calls")

    def test_left_out_calls_that_are_local_only_mark_the_figures(self):
        for left_out in [DATATYPE], [COMMUNICATOR, "MPI_Group_free"]:
            found = self.analyze(without(self.even(), *left_out))
            self.assertAlmostEqual(found["efficiency"]["parallel"], 9000 / 9010)
            self.assertIn("counts as work", found["caveats"]["efficiency"][0])

    def test_lost_records(self):
        for key in "dropped_records", "torn_blocks", "cut_records":
            with self.subTest(key):
                run = self.even()
                run.ranks = {1: {"caveats": HAS_GAPS}}
                run.tables["warning"] = [{"key": key, "text": key, "count": 3}]
                self.assert_withheld(run, key)
                caveats = self.analyze(run)["caveats"]
                self.assertTrue(caveats["message_sizes"] and caveats["polling"])

    def test_a_pause_that_the_window_or_the_ranks_may_avoid(self):
        run = self.even()
        run.ranks = {1: {"caveats": HAS_GAPS | WAS_PAUSED}}
        self.assert_withheld(run, "pauses")
        for option, is_marked in ("--from=9010ns", True), ("--ranks=0", False):
            found = self.analyze(run, option)
            self.assertAlmostEqual(found["efficiency"]["parallel"], 9000 / 9010)
            self.assertEqual(bool(found["caveats"]["efficiency"]), is_marked)

    def test_a_wait_for_a_missing_rank_is_not_blamed_on_the_network(self):
        log = Run(9000, 9000).call(0, "Recv", 100, 8000).log()
        del log.tables["rank"][1]
        found = self.analyze(log)
        self.assertEqual(
            found["findings"][0]["caveats"], ["waits for ranks with no log count as transfer"]
        )
        self.assertIsNone(found["what_if"]["instant_network_ns"])
        self.assertIsNone(found["efficiency"]["transfer"])
        self.assertAlmostEqual(found["efficiency"]["parallel"], 1100 / 9000)


class OverlappingRegions(AnalysisCase):
    def test_each_instant_goes_to_the_first_and_the_last_that_are_open(self):
        for seed in range(6):
            draw, run = random.Random(seed), Run(400)
            spans = [
                (start, start + draw.randrange(1, 90), "abcd"[at % 4])
                for at, start in enumerate(sorted(draw.sample(range(300), 25)))
            ]
            for start, end, name in spans:
                run.state(0, name, start, end)
            stacks = [[s[2] for s in spans if s[0] <= ns < s[1]] for ns in range(400)]
            found = self.analyze(run, "--what-if=a=2", "--what-if=b=3")
            self.assertEqual(
                by(found["efficiency"]["regions"], "region"), Counter(s[0] for s in stacks if s)
            )
            self.assertEqual(
                by(found["critical_path"]["by_region"], "region"),
                Counter(s[-1] if s else None for s in stacks),
            )
            changed = sum((2 if "a" in s else 1) * (3 if "b" in s else 1) for s in stacks)
            self.assertEqual(found["what_if"]["changed_ns"], changed)
