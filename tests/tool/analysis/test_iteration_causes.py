"""Slow steps, growing steps, small messages and --what-if on a function, on built logs."""

from evidence import CauseCase, EvidenceRun
from runs import MS

US = 1000


def stepping(extra, steps=40, ranks=2, stack="chemistry:41 main:10", **options):
    """Steps of 10 ms. `extra(rank, step)` gives more time, or the arguments of `spend`."""
    run = EvidenceRun(ranks, **options)
    for step in range(steps):
        for rank in range(ranks):
            more = extra(rank, step) or 0
            run.spend(rank, **(more if isinstance(more, dict) else {"ns": more, "stack": stack}))
            run.spend(rank, 10 * MS - US, "advect:20 main:11")
        run.meet("norm:30 main:12")
    return run


class IterationCase(CauseCase):
    def kinds(self, run, *options):
        return [finding["cause_kind"] for finding in self.findings(run, *options)]


class SlowIteration(IterationCase):
    def test_one_rank_in_one_step(self):
        (found,) = self.findings(stepping(lambda *at: at == (1, 27) and 440 * MS))
        self.assert_has(
            found,
            cause_kind="slow_iteration",
            title="Step 27 of 40 takes 45 times the median",
            iteration=27,
            cause_function="chemistry",
            cause_site="solver.c:41",
            caused_by=[1],
            ns=880 * MS,
            from_ns=270 * MS,
            until_ns=720 * MS,
        )
        self.assert_has(
            found["evidence"], iteration_ns=450 * MS, median_ns=10 * MS, sampled_ns=440 * MS
        )

    def test_all_ranks_sleep(self):
        sleep = {"ns": 300 * MS, "blocked": 300 * MS}
        (found,) = self.findings(stepping(lambda _, step: step == 5 and sleep))
        self.assert_has(found, kind="slow_iteration", iteration=5, ns=600 * MS, caused_by=[0, 1])
        self.assert_has(found, cause_function="norm", cause_site="solver.c:30")
        self.assertIn("between two calls of MPI_Allreduce in norm (solver.c:30)", found["cause"])

    def test_a_log_with_no_sources_names_the_step_and_claims_no_more(self):
        (found,) = self.findings(stepping(lambda *at: at == (0, 9) and 300 * MS, sources=""))
        self.assert_has(found, cause_kind="slow_iteration", iteration=9, cause_function=None)
        self.assertIn("the log does not show whether the rank had its processor", found["caveats"])

    def test_work_after_the_last_call_is_of_the_step_before(self):
        run = stepping(lambda *at: at == (1, 28) and 440 * MS, stack="update:50 main:13")
        self.assert_has(self.findings(run)[0], iteration=27, cause_function="update")

    def test_the_rank_at_fault_need_not_be_the_busiest(self):
        def extra(rank, step):
            if rank == 0:
                return {"ns": 5 * MS, "stack": "print:60 main:9"}
            return step == 20 and 150 * MS

        found = [one for one in self.findings(stepping(extra)) if one["iteration"] is not None]
        self.assert_has(found[0], iteration=20, caused_by=[1], cause_function="chemistry")

    def test_several_slow_steps_are_one_finding(self):
        slow = {4: 200 * MS, 9: 300 * MS, 31: 200 * MS}
        (found,) = self.findings(stepping(lambda _, step: slow.get(step), ranks=1))
        self.assert_has(found, iteration=9, ns=700 * MS)
        self.assertEqual(found["details"][1], "Step 31 is slow too, with 210 ms.")

    def test_what_is_no_slow_step(self):
        preempted = {"ns": 200 * MS, "waiting": 200 * MS}
        cases = {
            "warming up": lambda _, step: step == 0 and 150 * MS,
            "output": lambda _, step: step % 10 == 9 and 100 * MS,
            "rare output": lambda _, step: step % 20 == 0 and 100 * MS,
            "lists": lambda _, step: step in (3, 8, 14, 18, 25, 31, 36) and 100 * MS,
            "noise": lambda _, step: step == 7 and 40 * MS,
            "no processor": lambda *at: at == (1, 7) and preempted,
        }
        for name, extra in cases.items():
            with self.subTest(name):
                self.assertNotIn("slow_iteration", self.kinds(stepping(extra)))

    def test_a_first_step_that_takes_half_the_run(self):
        (found,) = self.findings(stepping(lambda _, step: step == 0 and 400 * MS))
        self.assert_has(found, cause_kind="slow_iteration", iteration=0)

    def test_a_window_without_the_step(self):
        run = stepping(lambda *at: at == (1, 27) and 440 * MS)
        self.assertEqual(self.kinds(run, "--until", "260ms"), [])


class SlowingDown(IterationCase):
    def test_one_function_grows(self):
        run = stepping(lambda rank, step: rank * max(step - 1, 0) * MS, steps=30)
        (found,) = self.findings(run)
        self.assert_has(
            found,
            cause_kind="slowing_down",
            title="Steps grow from 10.0 ms to 37.0 ms",
            cause_function="chemistry",
            cause_site="solver.c:41",
            caused_by=[1],
            iteration=None,
            ns=2 * sum(range(29)) * MS,
        )
        self.assert_has(found["evidence"], first_ns=10 * MS, last_ns=37 * MS, iterations=30)

    def test_what_is_no_growth(self):
        cases = {
            "a slow step": lambda _, step: step == 38 and 400 * MS,
            "a cycle": lambda _, step: step % 15 * MS,
            "a little": lambda _, step: step * MS // 10,
            "speeding up": lambda _, step: (40 - step) * MS,
            "less processor": lambda _, step: {"ns": step * MS, "waiting": step * MS},
        }
        for name, extra in cases.items():
            with self.subTest(name):
                self.assertNotIn("slowing_down", self.kinds(stepping(extra)))


class SmallMessages(IterationCase):
    def sending(self, work_ns, size=8):
        run = EvidenceRun(2, "callsite")
        for _ in range(10):
            run.spend(0, work_ns).spend(1, work_ns)
            for _ in range(1000):
                run.pass_message(0, 1, "scatter:15 main:3", "scatter:17 main:3", size=size)
        return run

    def test_the_line_and_the_time(self):
        (found,) = self.findings(self.sending(2 * MS))
        self.assert_has(
            found,
            cause_kind="small_messages",
            cause_function="scatter",
            cause_site="solver.c:15",
            ns=20 * MS,
        )
        self.assert_has(found["evidence"], messages=10000, message_bytes=8, message_ns=2 * US)

    def test_a_small_part_of_the_run_and_large_messages_are_none(self):
        self.assertEqual(self.kinds(self.sending(20 * MS)), [])
        self.assertNotIn("small_messages", self.kinds(self.sending(2 * MS, size=100_000)))

    def test_messages_that_wait_for_a_processor_are_none(self):
        run = self.sending(2 * MS)
        run.sources.append("usage")
        for rank in range(2):
            run.totals.clear()
            run.read(rank, 0)
            run.totals[rank, 0].update(running_ns=25 * MS, waiting_ns=5 * MS)
            run.read(rank, run.now[rank])
        self.assertNotIn("small_messages", self.kinds(run))


class WhatIfFunction(CauseCase):
    def run_with_chemistry(self, period=MS):
        """Rank 1 has 8 ms of chemistry in each of 10 steps, 2 ms of those in its own lines."""
        run = EvidenceRun(2, period=period)
        for _ in range(10):
            run.spend(1, 2 * MS, "chemistry:41 main:10")
            run.spend(1, 6 * MS, "exp@libm.so.6 rates:50 chemistry:42 main:10")
            for rank in range(2):
                run.spend(rank, 2 * MS, "advect:20 main:11")
            run.meet("main:12", ns=MS)
        return run

    def what_if(self, run, *changes):
        return self.analyze(run, *[f"--what-if={change}" for change in changes])["what_if"]

    def test_a_function_includes_what_it_calls(self):
        run = self.run_with_chemistry()
        found = self.what_if(run, "chemistry=0.5")
        self.assert_has(found, changed_ns=70 * MS, sampled_ns=80 * MS)
        text = self.output("analyze", "a.slog", "--what-if", "chemistry=0.5")
        self.assertIn("chemistry=0.5, estimated from 80.0 ms of samples: 70.0 ms (-36.4%)", text)
        self.assertNotIn("cannot show", text)
        for changes, ms in (
            (["rates=0"], 50),
            (["advect=2"], 130),
            (["chemistry=0.5", "rates=0.5"], 55),
            (["chemistry=0.5", "rank1=2"], 130),
        ):
            self.assertEqual(self.what_if(run, *changes)["changed_ns"], ms * MS, changes)

    def test_samples_that_are_longer_than_the_steps(self):
        run = EvidenceRun(2, "callsite cputime")
        for step in range(40):
            for rank in range(2):
                start = run.now[rank]
                if step % 10 == 5 * rank:
                    run.period = 10 * MS
                    run.sample(rank, "chemistry:41 main:10", start, start + MS, 10 * MS)
                run.spend(rank, MS)
            run.meet("main:12")
        # The very first stretch is another, and rank 1 has no sample in it.
        self.assertEqual(
            self.what_if(run, "chemistry=0.5")["changed_ns"], 39 * MS // 2 + MS + 40 * US
        )

    def test_sleep_is_not_scaled(self):
        run = EvidenceRun(1)
        for _ in range(10):
            run.spend(0, 20 * MS, "chemistry:41 main:10", blocked=10 * MS).meet("main:12", ns=MS)
        self.assertEqual(self.what_if(run, "chemistry=0.5")["changed_ns"], 160 * MS)

    def test_a_region_of_that_name_wins(self):
        for name, more in ("chemistry", {}), ("loop", {"text": "chemistry"}):
            run = self.run_with_chemistry().state(1, name, 0, 2 * MS, **more)
            found = self.what_if(run, "chemistry=0.5")
            self.assert_has(found, changed_ns=109 * MS, sampled_ns=None)

    def test_an_unknown_function_is_refused(self):
        self.save(self.run_with_chemistry().log())
        failure = self.refusal(1, "analyze", "a.slog", "--what-if", "chem=0.5")
        self.assertIn("'chem', and no samples of such a function", failure)
