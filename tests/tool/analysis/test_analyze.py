"""Root causes, the critical path, efficiency, the replay, findings and the command line."""

import json
import re
from collections import Counter

from logs import Log, record
from mpe_files import RECEIVE, SEND, Clog2
from runs import AnalysisCase, Run, Simulation, by, random_program


def pipeline(works, items):
    program = []
    for _ in range(items):
        for rank, ns in enumerate(works):
            program.append(("work", rank, "solve", ns))
            if rank + 1 < len(works):
                program.append(("gather", rank + 1, [rank]))
    return Simulation([list(range(len(works)))], program)


def lopsided():
    """Rank 1 works 400 longer in `forces`, and both work 300 in `move` after the barrier."""
    run = Run(1000, 1000).collective("Barrier", [200, 600], 700)
    for rank, end in enumerate([200, 600]):
        run.state(rank, "step", 0, 700).state(rank, "forces", 0, end, depth=1)
        run.state(rank, "loop", 700, 1000, text="move").state(rank, "iteration", 700, 800, value=1)
    return run


class RandomPrograms(AnalysisCase):
    def test_waits_path_and_efficiency_are_those_of_a_simulation(self):
        simulations = (Simulation(*random_program(seed, steps=60)) for seed in range(20))
        untied = [(at, one) for at, one in enumerate(simulations) if not one.has_ties]
        self.assertGreater(len(untied), 10)
        for seed, simulation in untied:
            with self.subTest(seed=seed):
                waits = self.waits(simulation.run)
                waits = {key: ns for key, ns in waits.items() if key[0] != "wrong_order"}
                self.assertEqual(waits, dict(+simulation.waits))
                found = self.analyze(simulation.run)
                for place, key in enumerate(["rank", "region", "call"]):
                    expected = Counter()
                    for where, ns in simulation.path.items():
                        expected[where[place]] += ns
                    self.assertEqual(by(found["critical_path"][f"by_{key}"], key), dict(expected))
                mean, run_ns = sum(simulation.useful) / 6, max(simulation.now)
                self.assertAlmostEqual(found["efficiency"]["parallel"], mean / run_ns)

    def test_predictions_are_the_times_of_the_changed_programs(self):
        def factor(rank, region):
            return (0.5 if region == "a" else 1) * (2.5 if rank == 2 else 1)

        for seed in range(8):
            program = random_program(seed)
            changes = ["--what-if", "a=0.5", "--what-if", "rank2=2.5"]
            found = self.analyze(Simulation(*program).run, *changes)
            expected = {
                "instant_network_ns": max(Simulation(*program, cost=0).now),
                "changed_ns": max(Simulation(*program, factor=factor).now),
            }
            self.assertEqual(found["what_if"], expected, seed)

    def test_windows_add_up_and_replay_to_their_own_length(self):
        run = Simulation(*random_program(1)).run
        parts, path = Counter(), Counter()
        for window in ["--until", "2500ns"], ["--from", "2500ns"]:
            found = self.analyze(run, *window, "--what-if", "a=1")
            self.assertEqual(found["what_if"]["changed_ns"], found["run_ns"])
            parts.update(by(found["patterns"], "pattern"))
            path.update(by(found["critical_path"]["by_rank"], "rank"))
        whole = self.analyze(run)
        self.assertEqual(dict(parts), by(whole["patterns"], "pattern"))
        self.assertEqual(dict(path), by(whole["critical_path"]["by_rank"], "rank"))


class RootCauses(AnalysisCase):
    def test_the_slow_stage_of_a_pipeline_gets_the_blame(self):
        for ranks, slow, ns in (8, 3, 900), (8, 0, 200), (8, 6, 150):
            found = self.analyze(pipeline([ns if r == slow else 100 for r in range(ranks)], 60).run)
            first, second = found["root_causes"][:2]
            self.assertEqual(first["rank"], slow)
            self.assertGreater(first["ns"], 10 * second["ns"])
            waits = [row for row in found["findings"] if row["kind"] != "tracer"]
            self.assertEqual(waits[0]["caused_by"], [slow])
            self.assertEqual(found["critical_path"]["by_rank"][0]["rank"], slow)

    def test_the_blame_crosses_more_ranks_than_one_search_does(self):
        run = pipeline([130 if rank == 0 else 100 for rank in range(100)], 20).run
        causes = self.analyze(run, "--from", "10700ns", "--until", "11200ns", "--ranks", "80-99")
        self.assertEqual(list(by(causes["root_causes"], "rank")), [0])

    def test_one_delay_is_not_blamed_on_those_who_pass_it_on(self):
        run = Run(900, 900, 900).receive(0, 1, 500, 100, 510).receive(1, 2, 600, 200, 610)
        self.assertEqual(self.waits(run), {("late_sender", 1, 0): 400, ("late_sender", 2, 1): 400})
        self.assertEqual(by(self.analyze(run)["root_causes"], "rank"), {0: 800})

    def test_two_delays_share_the_blame(self):
        run = Run(900, 900, 900).receive(0, 1, 300, 10, 310).receive(1, 2, 800, 10, 810)
        self.assertEqual(by(self.analyze(run)["root_causes"], "rank"), {0: 290 + 295, 1: 495})


class CriticalPath(AnalysisCase):
    def test_segments(self):
        path = self.analyze(lopsided())["critical_path"]
        segments = [(row["rank"], row["start_ns"], row["end_ns"]) for row in path["segments"]]
        self.assertEqual(
            (segments, path["segments_are_exact"]), ([(1, 0, 600), (0, 600, 1000)], True)
        )
        self.assertEqual(by(path["by_region"], "region"), {"forces": 600, "step": 100, "move": 300})
        self.assertEqual(by(path["by_call"], "call"), {None: 900, "MPI_Barrier": 100})

    def test_a_long_path_goes_through_scratch_and_is_drawn_in_bins(self):
        run, now, expected = Run(), 0, Counter()
        for hop in range(4400):
            rank, ns = hop % 2, 90 if (hop % 2 == 0) == (hop < 2200) else 30
            run.receive(rank, 1 - rank, now + ns, now + 10, now + ns + 5)
            now += ns
            expected[rank] += ns
        run.ends = [now + 20, now + 10]
        path = self.analyze(run)["critical_path"]
        self.assertEqual(by(path["by_rank"], "rank"), {0: expected[0] + 20, 1: expected[1]})
        self.assertEqual([row["rank"] for row in path["segments"]][:2], [0, 1])
        self.assertFalse(path["segments_are_exact"])
        self.assertEqual(path["segments"][-1]["end_ns"], now + 20)
        failure = self.refusal(1, "analyze", "a.slog", env={"MPE_TMPDIR": "missing"})
        self.assertRegex(failure, "cannot write scratch data in .*missing")
        # A file has no room for scratch data, like a full disk, so another place is taken.
        done = self.start("analyze", "a.slog", env={"MPE_TMPDIR": "a.slog"})
        self.assertEqual((done.returncode, done.stderr), (0, b""))


class Efficiency(AnalysisCase):
    def figures(self, row):
        keys = "parallel", "load_balance", "communication", "serialisation", "transfer"
        return [round(row[key], 9) for key in keys]

    def test_the_run_and_its_top_level_regions(self):
        found = self.analyze(lopsided())["efficiency"]
        self.assertEqual(self.figures(found), [0.7, round(7 / 9, 9), 0.9, 1, 0.9])
        regions = {row["region"]: self.figures(row) for row in found["regions"]}
        step = [round(figure, 9) for figure in (4 / 7, 4 / 6, 6 / 7, 1, 6 / 7)]
        self.assertEqual(regions, {"step": step, "move": [1] * 5})

    def test_ranks_that_take_turns_lose_it_to_serialisation(self):
        run = Run(1000, 1000).receive(0, 1, 400, 0, 500).receive(1, 0, 900, 405, 1000)
        found = self.analyze(run.call(1, "Wait", 905, 1000))["efficiency"]
        self.assertEqual(self.figures(found), [0.4, 1, 0.4, 0.5, 0.8])

    def test_an_instant_network_does_not_speed_up_files(self):
        run = Run(1000).call(0, "File_write", 100, 700).call(0, "Wait", 800, 900)
        found = self.analyze(run)
        self.assertEqual(found["what_if"], {"instant_network_ns": 900, "changed_ns": None})
        self.assertEqual([row["kind"] for row in found["findings"]][:1], ["io"])

    def test_the_longest_of_very_many_regions_are_listed(self):
        run = Run(2000 * 1010)
        for at in range(1, 1010):
            run.state(0, f"step {at}", at * 2000, at * 2000 + at)
        self.save(run.log())
        found = json.loads(self.output("analyze", "a.slog", "--json"))
        self.assertEqual(
            [row["ns"] for row in found["efficiency"]["regions"]], [*range(1009, 9, -1)]
        )
        self.assertEqual(found["critical_path"]["by_region"][-1]["region"], "step 11")
        self.assertIn("Only the 1,000 longest regions are listed.", found["notes"])

    def test_filters(self):
        found = self.analyze(lopsided(), "--from", "100ns", "--until", "500ns", "--ranks", "0")
        self.assertEqual((found["run_ns"], found["efficiency"]["parallel"]), (400, 0.25))
        self.assertEqual(by(found["root_causes"], "rank"), {1: 300})
        self.assertEqual(self.waits(lopsided(), "--ranks", "1"), {})
        empty = self.analyze(lopsided(), "--from", "1s")
        self.assertEqual((empty["efficiency"]["parallel"], empty["findings"]), (None, []))
        self.assertIn("No work of the program", empty["notes"][0])

    def test_sizes_and_the_tracer(self):
        run = Run(10000, 10000).state(0, "mpelog flush", 5000, 6000).state(1, "solve", 700, 900)
        for at, size in enumerate([0, 1, 4, 7, 8]):
            run.receive(0, 1, at * 100, at * 100 + 10, at * 100 + 20, bytes=size)
        found = self.analyze(run)
        rows = [list(row.values()) for row in found["message_sizes"]]
        self.assertEqual(rows, [[0, 0, 1, 0], [1, 1, 1, 1], [4, 7, 2, 11], [8, 15, 1, 8]])
        self.assertEqual(found["tracer"], {"ns": 1530, "share": 0.0765, "flush_ns": 1000})
        self.assertEqual([row["kind"] for row in found["findings"]], ["tracer"])


class Findings(AnalysisCase):
    def test_what_a_finding_holds(self):
        first = self.analyze(lopsided())["findings"][0]
        expected = {
            "kind": "wait_at_collective",
            "ns": 400,
            "share": 0.2,
            "ranks": [0],
            "caused_by": [1],
            "call": "MPI_Barrier",
            "region": "step",
            "cause_region": "forces",
            "from_ns": 200,
            "until_ns": 600,
            "worst": {"rank": 0, "thread": 0, "start_ns": 200, "end_ns": 600},
        }
        self.assertEqual({key: first[key] for key in expected}, expected)
        text = self.output("analyze", "a.slog")
        self.assertIn(
            "at a collective: 400 ns, 20.0% of the run\n   On rank 0, in MPI_Barrier", text
        )
        self.assertIn("Caused by rank 1, with more work in forces.", text)
        window = re.search(r"--from \S+ --until \S+", text)[0].split()
        self.assertEqual(self.analyze(lopsided(), *window)["run_ns"], 400)

    def test_a_balanced_run_has_none(self):
        run = Run(100000, 100000)
        for start in range(9000, 100000, 10000):
            run.collective("Allreduce", [start, start + 300], start + 500)
        self.assertEqual(self.analyze(run)["findings"], [])
        self.assertIn("No findings", self.output("analyze", "a.slog"))

    def test_little_waiting_is_one_only_if_the_load_is_uneven(self):
        for lates, expected in ([0, 1], []), ([1, 1], [[1]]), ([0, 1, 0, 1], [[0, 1]]):
            run = Run(100000, 100000)
            for at, late in enumerate(lates, 1):
                starts = [at * 10000 + 7000 * (rank == late) for rank in range(2)]
                run.collective("Allreduce", starts, at * 10000 + 7100)
            findings = self.analyze(run)["findings"]
            self.assertEqual([row["caused_by"] for row in findings], expected, lates)

    def test_a_loss_that_is_spread_over_many_regions_is_one(self):
        run = Run(300000, 300000)
        for at in range(30):
            run.state(0, f"step {at}", at * 10000, at * 10000 + 9999)
            run.receive(1, 0, at * 10000 + 5000 + at, at * 10000 + 1000, at * 10000 + 6000)
        (finding,) = self.analyze(run)["findings"]
        keys = "ns", "places", "region", "ranks", "caused_by", "from_ns"
        self.assertEqual([finding[key] for key in keys], [120435, 30, None, [0], [1], 291000])
        self.assertIn("in MPI_Recv, at 30 places", self.output("analyze", "a.slog"))

    def test_a_slow_call_is_placed_where_most_of_its_time_is(self):
        for regions, expected in ("abbbbbbb", "b"), ("abcdefgh", None):
            run = Run(80000)
            for at, region in enumerate(regions):
                run.state(0, region, at * 10000, at * 10000 + 9999)
                run.call(0, "File_write", at * 10000 + 1 + at, at * 10000 + 5000)
            self.assertEqual(self.analyze(run)["findings"][0]["region"], expected)

    def test_they_fit_a_screen_with_the_largest_first(self):
        run = Run(90000, 90000)
        for at in range(9):
            run.state(0, f"part {at}\x1b", at * 10000, at * 10000 + 9999)
            run.receive(1, 0, at * 10000 + 5000 + at * 100, at * 10000 + 1, at * 10000 + 6000)
        found = self.analyze(run)["findings"]
        self.assertEqual([row["region"][5] for row in found], list("87654"))
        text = self.output("analyze", "a.slog")
        self.assertLessEqual(text[: text.index("\nefficiency")].count("\n"), 24)
        self.assertNotIn("\x1b", text)

    def test_heavy_polling(self):
        run = Run(10**6, 10**6).call(1, "Iprobe", 0, 10**6, calls=2000, inside_ns=300000)
        (finding,) = self.analyze(run)["findings"]
        self.assertEqual(
            (finding["kind"], finding["ns"], finding["ranks"]), ("polling", 300000, [1])
        )


class WhatIf(AnalysisCase):
    def changed(self, *changes, run=None):
        options = [word for change in changes for word in ("--what-if", change)]
        return self.analyze(run or lopsided(), *options)["what_if"]["changed_ns"]

    def test_as_people_type_it(self):
        for change in "forces=0.5", " forces = .5 ", "forces=50%", "step=0.5":
            self.assertEqual(self.changed(change), 700, change)
        for change in "rank1=0.5", "rank 1=0.5", "rank:1=0.5", "1=0.5", "Rank=1=0.5":
            self.assertEqual(self.changed(change), 700, change)
        self.assertEqual(self.changed("ranks 0-1=0.5"), 550)
        self.assertEqual(self.changed("move=2"), 1300)
        self.assertEqual(self.changed("forces=0.5", "step=0.5"), 550)
        text = self.output("analyze", "a.slog", "--what-if", "forces=0.5")
        self.assertIn("Run time with forces=0.5: 700 ns (-30.0%)", text)

    def test_the_gain_ends_where_another_rank_is_the_slowest(self):
        self.assertEqual(self.changed("rank1=0"), 600)

    def test_a_loop_that_only_polls_ends_when_the_message_comes(self):
        run = Run(900, 500).call(0, "Test", 100, 420, calls=30, inside_ns=200)
        run.call(0, "Test", 425, 450).send(1, 0, 400, 50, 450)
        self.assertEqual([self.changed(f"1={f}", run=run) for f in (0.5, 1, 2)], [700, 900, 1300])

    def test_a_send_that_blocked_follows_its_receiver(self):
        run = Run(900, 500).call(0, "Send", 100, 420).call(1, "Recv", 400, 430)
        self.assertEqual(self.changed("1=0.5", run=run.message(0, 1, 100, 400, 430)), 700)

    def test_a_region_of_a_thread_that_calls_no_mpi(self):
        found = self.analyze(lopsided().state(0, "aside", 5, 50, thread=1), "--what-if", "aside=0")
        self.assertIn("the replay cannot show that change", found["notes"][0])

    def test_refusals(self):
        self.save(lopsided().log())
        for change in "forces", "=1", "forces=", "forces=2x", "forces=-1", "forces=nan", "a=0,5":
            self.assertIn(
                "such as solve=0.5", self.refusal(2, "analyze", "a.slog", "--what-if", change)
            )
        for target in "force", "rank2", "MPI_Barrier":
            failure = self.refusal(1, "analyze", "a.slog", "--what-if", f"{target}=1")
            self.assertIn(f"no region or rank '{target}'", failure)


class OtherLogs(AnalysisCase):
    def test_no_records(self):
        self.assertEqual(self.analyze(Log([]))["run_ns"], 0)
        self.assertIn("No work", self.output("analyze", "a.slog"))

    def test_a_program_with_no_mpi(self):
        found = self.analyze(
            Log([record("state", "solve", 0, 100, 900)], 1), "--what-if", "solve=.5"
        )
        self.assertEqual((found["run_ns"], found["what_if"]["changed_ns"]), (800, 400))
        self.assertRegex(" ".join(found["notes"]), "MPI_Init or MPI_Finalize.*no calls that comm")

    def test_ranks_whose_mpi_calls_were_not_logged_have_no_efficiency(self):
        found = self.analyze(Log([record("state", "solve", rank, 100, 900) for rank in (0, 1)]))
        self.assertEqual((found["run_ns"], found["efficiency"]["parallel"]), (800, None))

    def test_an_imported_log(self):
        file = Clog2()
        for start, name in (160, b"MPI_Send"), (154, b"MPI_Recv"), (12, b"MPI_Barrier"):
            file.state(start, start + 1, name, identity=start // 2)
        file.event(100, 1, 154)
        file.event(400, 0, 160)
        file.message(401, 0, SEND, 1)
        file.event(402, 0, 161)
        file.message(410, 1, RECEIVE, 0)
        file.event(411, 1, 155)
        for us, rank, number in (500, 0, 12), (700, 1, 12), (710, 0, 13), (711, 1, 13):
            file.event(us, rank, number)
        (self.directory / "old").write_bytes(file.to_bytes())
        found = json.loads(self.output("analyze", "old", "--json"))
        rows = [(row["pattern"], row["rank"], row["ns"]) for row in found["waits"]]
        self.assertEqual(rows, [("late_sender", 1, 300000), ("wait_at_collective", 0, 200000)])
        self.assertIn("An imported log", " ".join(found["notes"]))
        self.assertEqual(found["tracer"], {"ns": None, "share": None, "flush_ns": 0})
        self.assertNotIn("Tracing", self.output("analyze", "old"))
