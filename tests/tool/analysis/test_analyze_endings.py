"""Logs of jobs that hung, crashed or still run."""

from runs import DIED, END, MS, RUNNING, AnalysisCase, Ending, by


def deadlock(status=DIED):
    """Ranks 0 and 1 receive from each other, and rank 2 has waited longer for rank 0."""
    run = Ending(3, status).await_message(0, 1, 2000 * MS).await_message(1, 0, 3000 * MS)
    return run.await_message(2, 0, 1000 * MS)


class Endings(AnalysisCase):
    def kinds(self, run, *options):
        return [row["kind"] for row in self.analyze(run, *options)["findings"]]

    def test_the_root_of_a_gatherv_may_not_wait_for_every_member(self):
        """Rank 1 may have nothing to give, and then only the busy rank 2 holds up the root."""
        for name, finding in ("Reduce", "deadlock"), ("Gatherv", "possible deadlock"):
            run = Ending(3).enter(0, name, 1000 * MS, comm=0, peer=0).await_message(1, 0, 2000 * MS)
            self.save(run.log())
            self.assertIn(f"\n{finding}: ranks 0-1 wait", self.output("stuck", "a.slog"))

    def test_a_deadlock_comes_first_and_says_what_stuck_says(self):
        for status in DIED, RUNNING:
            found = self.analyze(deadlock(status).state(0, "solve", 0, END, flags=["open"]))
            first = found["findings"][0]
            keys = "kind", "ns", "share", "ranks", "caused_by", "call", "from_ns", "until_ns"
            self.assertEqual(
                [first[key] for key in keys],
                ["hang", 24_000 * MS, 0.8, [2, 0, 1], [0, 1], "MPI_Recv", 2000 * MS, END],
            )
            self.assertAlmostEqual(found["efficiency"]["parallel"], 0.2)
            self.assertAlmostEqual(found["efficiency"]["regions"][0]["parallel"], 0.2)
            said = list(filter(None, self.output("stuck", "a.slog").splitlines()))
            self.assertCountEqual(first["details"], said)
            text = self.output("analyze", "a.slog")
            self.assertIn("\n1. The job hangs in a deadlock", text)
            self.assertIn("deadlock: ranks 0-1 wait for each other in a cycle\n", text)

    def test_it_comes_before_larger_losses_even_if_the_log_ends_with_it(self):
        run = Ending(2).receive(1, 0, 9000 * MS, 0, 9001 * MS)
        run.await_message(0, 1, END - 5).await_message(1, 0, END)
        self.assertEqual(self.kinds(run), ["hang", "late_sender"])
        self.assertEqual(self.analyze(run)["findings"][0]["ranks"], [0, 1])

    def test_a_window_before_it_has_none(self):
        self.assertEqual(self.kinds(deadlock(), "--until=900ms"), [])
        self.assertEqual(self.analyze(deadlock(), "--from=9s")["findings"][0]["ns"], 3000 * MS)

    def test_a_long_wait_for_a_rank_outside_mpi_may_only_be_slow(self):
        found = self.analyze(Ending(2, RUNNING).await_message(0, 1, 1000 * MS))
        (finding,) = found["findings"]
        self.assertEqual((finding["kind"], finding["caused_by"]), ("hang", [1]))
        self.assertEqual(finding["caveats"], ["it still runs, and may only be slow"])
        self.assertAlmostEqual(found["efficiency"]["parallel"], 0.55)
        self.assertEqual(by(found["critical_path"]["by_rank"], "rank"), {1: END})

    def test_a_loop_of_polls_that_never_ends(self):
        run = Ending(2).call(0, "Iprobe", 1000 * MS, END, calls=999, inside_ns=9000 * MS)
        first = self.analyze(run)["findings"][0]
        self.assertEqual((first["kind"], first["ns"]), ("hang", 9000 * MS))

    def test_ranks_that_wait_in_finalize_count_once(self):
        run = Ending(3).await_message(0, 1, 1000 * MS).await_message(1, 0, 1000 * MS)
        found = self.analyze(run.enter(2, "Finalize", 1000 * MS))
        self.assertEqual(
            (by(found["findings"], "kind"), found["waits"]), ({"hang": 27_000 * MS}, [])
        )

    def test_an_abort_is_no_hang(self):
        run = Ending(4).enter(3, "Abort", END)
        for rank in range(3):
            run.await_message(rank, 3, 1000 * MS)
        self.assertEqual(self.kinds(run), ["unfinished"])

    def test_nor_is_a_wait_for_a_rank_that_went_on_to_the_end(self):
        for status in DIED, RUNNING:
            run = Ending(2, status).await_message(0, 1, 5000 * MS)
            self.assertEqual(self.kinds(run.call(1, "File_write", END - 5, END)), ["unfinished"])

    def test_a_dead_job_whose_log_ends_as_the_wait_begins_may_have_hung_or_crashed(self):
        run = Ending(2).receive(1, 0, 9000 * MS, 0, 9001 * MS).await_message(0, 1, END)
        first, second = self.analyze(run)["findings"]
        self.assertEqual((first["kind"], first["caused_by"]), ("unfinished", [1]))
        self.assertIn("hung, crashed or was stopped", first["caveats"][0])
        self.assertEqual(second["kind"], "late_sender")

    def test_a_job_in_full_swing_has_no_finding_and_no_all_clear(self):
        run = Ending(2, RUNNING).await_message(0, 1, END - MS).call(1, "File_write", END - 5, END)
        self.assertEqual(self.kinds(run), [])
        self.assertNotIn("No findings", self.output("analyze", "a.slog"))

    def test_a_death_while_the_log_is_merged_is_no_part_of_the_run(self):
        found = self.analyze(Ending(2).enter(0, "Finalize", 10 * MS).enter(1, "Finalize", 20 * MS))
        self.assertEqual(found["run_ns"], 20 * MS)
        self.assertEqual(by(found["findings"], "kind"), {"wait_at_finalize": 10 * MS})
