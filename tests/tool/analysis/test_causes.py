"""The causes `work`, `transfer`, `serialisation` and `unknown`, on logs with known figures."""

import shlex

from evidence import CauseCase, EvidenceRun
from runs import MS


def uneven(ranks=3, late=(1,), sources="usage cputime callsite", extra=None, steps=10):
    """A step has 20 ms of `dynamics` and 10 of `chemistry`, and 15 more on the late ranks."""
    run = EvidenceRun(ranks, sources)
    for _ in range(steps):
        for rank in range(ranks):
            run.spend(rank, 20 * MS, "dynamics:12 main:90")
            run.spend(rank, 10 * MS, "chemistry:38 main:91")
            if rank in late:
                run.spend(
                    rank, 15 * MS, **(extra or {"stack": "exp@libm.so.6 chemistry:41 main:91"})
                )
        run.meet("main:92")
    return run


class Work(CauseCase):
    def test_it_names_the_function_and_line_of_the_difference_and_not_the_hottest(self):
        (found,) = self.findings(uneven())
        self.assert_has(
            found,
            kind="wait_at_collective",
            ns=300 * MS,
            ranks=[0, 2],
            caused_by=[1],
            call="MPI_Allreduce",
            site="main (solver.c:92)",
            cause_kind="work",
            cause_function="chemistry",
            cause_site="solver.c:41",
        )
        self.assert_has(found["evidence"], extra_ns=150 * MS, extra_in_function_ns=150 * MS)
        self.assertIn("in chemistry (solver.c:41)", self.output("analyze", "a.slog"))

    def test_late_ranks_with_one_cause_are_one_finding(self):
        (found,) = self.findings(uneven(4, late=(0, 2, 3)))
        self.assert_has(found, ns=150 * MS, ranks=[1], cause_function="chemistry")
        self.assertEqual(sorted(found["caused_by"]), [0, 2, 3])

    def test_waits_at_several_places_with_one_cause_are_one_finding(self):
        run = EvidenceRun(2)
        for _ in range(10):
            for line, name in (91, "Allreduce"), (93, "Barrier"):
                run.spend(0, 10 * MS, f"chemistry:41 main:{line}")
                run.spend(1, (line - 71) * MS, f"chemistry:41 main:{line}")
                run.meet(f"main:{line + 1}", name)
        (found,) = self.findings(run)
        self.assert_has(found, ns=220 * MS, places=2, call="MPI_Barrier", cause_kind="work")

    def test_ranks_that_are_late_in_different_phases_each_get_a_finding(self):
        run = EvidenceRun(2)
        for _ in range(10):
            for late, function in enumerate(["ocean:5", "air:15"]):
                for rank in range(2):
                    run.spend(rank, (10 + (rank == late) * (20 + late)) * MS, f"{function} main:9")
                run.meet(f"main:{10 + late}")
        found = [(f["cause_function"], f["caused_by"], f["ns"]) for f in self.findings(run)]
        self.assertEqual(found, [("air", [1], 210 * MS), ("ocean", [0], 200 * MS)])

    def test_without_samples_it_names_the_two_calls(self):
        (found,) = self.findings(uneven(sources="usage callsite"))
        self.assert_has(found, cause_kind="work", cause_site="solver.c:92", ns=300 * MS)
        self.assertIn("between two calls of MPI_Allreduce in main (solver.c:92)", found["cause"])

    def test_sleep_is_not_laid_to_a_function_that_runs(self):
        (found,) = self.findings(uneven(extra={"blocked": 15 * MS}))
        self.assert_has(found, cause_kind="work", cause_function="main", ns=300 * MS)
        self.assertIn("asleep or blocked", found["cause"])

    def test_the_callers_of_a_wrapper_are_told_apart(self):
        run = EvidenceRun(2)
        run.meet("reduce:3 gsum:9 energy:27 main:41")
        for _ in range(10):
            for caller, ms in ("pressure:15", 30), ("momentum:21", 20), ("energy:27", 10):
                run.spend(1, ms * MS, blocked=ms * MS).meet(f"reduce:3 gsum:9 {caller} main:41")
        found = [(f["cause_function"], f["site"], f["ns"] // MS) for f in self.findings(run)]
        self.assertEqual(
            found,
            [
                ("pressure", "pressure (solver.c:15)", 300),
                ("momentum", "momentum (solver.c:21)", 200),
                ("energy", "energy (solver.c:27)", 100),
            ],
        )

    def test_a_window_and_a_choice_of_ranks_count_only_their_part(self):
        step = 45 * MS + 1000
        window = ["--from", f"{2 * step}ns", "--until", f"{6 * step}ns"]
        (found,) = self.findings(uneven(), *window, "--ranks", "0")
        self.assert_has(found, ns=60 * MS, ranks=[0], caused_by=[1], cause_function="chemistry")
        self.assertEqual(found["evidence"]["extra_ns"], 60 * MS)

    def test_a_function_goes_by_the_name_that_its_author_gave_it(self):
        for symbol in "chemistry._omp_fn.0", "__model_MOD_chemistry", "chemistry.constprop.0":
            stack = f"{symbol}:41 GOMP_parallel@libgomp.so.1 main:91"
            (found,) = self.findings(uneven(extra={"stack": stack}))
            self.assert_has(found, cause_function="chemistry", cause_site="solver.c:41")

    def test_only_fortran_loses_the_underscore_of_its_symbols(self):
        for file, name in ("solver.f90", "chemistry"), ("solver.c", "chemistry_"):
            run = uneven(extra={"stack": "chemistry_._omp_fn.0:41 main:91"})
            run.source_file = file
            (found,) = self.findings(run)
            self.assert_has(found, cause_function=name)

    def test_more_stretches_than_have_room_do_not_hide_the_large_one(self):
        run = EvidenceRun(600, "callsite")
        for line in range(1, 200):
            for rank in 0, 1:
                run.spend(rank, 10).inside(rank, "Irecv", 10, f"set_up:{line} main:300")
        run.now = [run.now[0]] * 600
        run.spend(1, 50 * MS).meet("solve:250 main:301")
        self.assert_has(self.findings(run)[0], cause_function="solve", caused_by=[1])


class OtherCauses(CauseCase):
    def exchanges(self, sources="usage cputime callsite", waiting=0):
        run = EvidenceRun(2, sources)
        for _ in range(10):
            for rank in range(2):
                run.spend(rank, 10 * MS, "dynamics:12 main:90")
            run.meet("exchange:30 main:92", ns=10 * MS, usage={"waiting": waiting})
        return run

    def test_transfer_where_the_ranks_had_their_processors(self):
        for sources in "usage callsite", "rusage callsite":
            (found,) = self.findings(self.exchanges(sources))
            self.assert_has(found, kind="transfer", cause_kind="transfer", ns=200 * MS)
            self.assert_has(found, cause_function="exchange", cause_site="solver.c:30")
            self.assert_has(found["evidence"], calls=20, moved_bytes=160)

    def test_no_network_saves_the_wait_for_a_processor(self):
        found = self.analyze(self.exchanges(waiting=5 * MS).log())
        self.assertNotIn("transfer", [finding["cause_kind"] for finding in found["findings"]])
        self.assertIsNone(found["what_if"]["instant_network_ns"])

    def test_a_send_that_needs_its_receiver_in_mpi_is_no_transfer(self):
        run = EvidenceRun(2)
        for _ in range(10):
            start = run.now[0]
            run.spend(1, 20 * MS, "chemistry:41 main:91")
            run.inside(1, "Wait", 3000, "main:92")
            run.inside(0, "Send", 20 * MS + 2000, "main:93", peer=1, tag=0, comm=0)
            run.message(0, 1, start, run.now[1], run.now[1] + 1000)
            run.inside(1, "Recv", 1000, "main:94", peer=0, tag=0, comm=0).meet("main:95")
        (found,) = self.findings(run)
        self.assert_has(found, kind="late_receiver", cause_function="chemistry", ns=200 * MS)

    def test_a_log_with_no_evidence_gets_no_cause_and_says_what_to_record(self):
        for run in self.exchanges(""), uneven(sources=""):
            (found,) = self.findings(run)
            self.assert_has(found, cause_kind="unknown", cause_function=None, cause_site=None)
            self.assertRegex(found["advice"], "does not show.* usage")

    def test_ranks_that_work_in_turn(self):
        run = EvidenceRun(2)
        for _ in range(10):
            for rank in range(2):
                run.spend(rank, 20 * MS, "dynamics:12 main:90")
            run.spend(0, 15 * MS, "sweep:50 pipeline:61 main:91")
            run.pass_message(0, 1, "pipeline:62 main:91", "pipeline:60 main:91")
            run.spend(1, 15 * MS, "sweep:50 pipeline:61 main:91")
            run.pass_message(1, 0, "pipeline:62 main:91", "pipeline:63 main:91")
        (found,) = self.findings(run)
        self.assert_has(found, kind="late_sender", cause_kind="serialisation", ns=300 * MS)
        self.assert_has(found, cause_function="sweep", cause_site="solver.c:50")


class Reports(CauseCase):
    def test_a_healthy_run_gets_its_hottest_functions(self):
        found = self.analyze(uneven(late=()).log())
        self.assertEqual(found["findings"], [])
        self.assertEqual(
            [(row["function"], row["site"], row["ns"]) for row in found["hot_functions"]],
            [("dynamics", "solver.c:12", 600 * MS), ("chemistry", "solver.c:38", 300 * MS)],
        )
        self.assertRegex(
            self.output("analyze", "a.slog"), r"\ndynamics +600 ms +66.7% +solver.c:12"
        )

    def test_the_window_is_a_command_for_the_shell(self):
        name = "it's a $log.slog"
        (self.directory / name).write_bytes(uneven().log().to_bytes())
        line = next(one for one in self.output("analyze", name).splitlines() if "Look" in one)
        self.assertEqual(
            shlex.split(line.partition(": ")[2]),
            ["mpelog", "view", name, "--from", "0.0300s", "--until", "0.0450s"],
        )
