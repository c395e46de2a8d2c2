"""The time outside MPI, and the threads' time as the base of shares."""

import json

from annotated import ProfileCase, annotated, paths_of, state


def steps(pause):
    """Both ranks start MPI, and then twice pause and reduce."""
    records = []
    for rank in 0, 1:
        records.append(state("MPI_Init", 0, 100, rank))
        for end in 110 + pause, 120 + 2 * pause:
            records.append(state("MPI_Allreduce", end - 10, end, rank))
    return annotated(records, end_ns=120 + 2 * pause)


class Outside(ProfileCase):
    def outside(self, *arguments):
        (row,) = self.stats(*arguments)["outside_mpi"]
        return row["inclusive_ns"], row["exclusive_ns"]

    def test_it_has_a_row_in_each_form(self):
        self.save(steps(190))
        text = self.output("stats", "a.slog")
        self.assertRegex(text, r"bytes\n\(outside MPI\) +760 ns +760 ns +380 ns +380 ns +380 ns\n")
        tree = self.output("stats", "a.slog", "--tree")
        self.assertRegex(tree, r"\n 76.0% +760 ns .* \(outside MPI\)\n 20.0% .* MPI_Init\n")
        self.assertEqual(self.stats()["thread_ns"], 1000)

    def test_twice_the_work_is_the_largest_change(self):
        self.save(steps(200))
        (self.directory / "b.slog").write_bytes(steps(400).to_bytes())
        text = self.output("diff", "a.slog", "b.slog")
        self.assertRegex(text, r"\ncall .*\n\(outside MPI\) +400 ns +800 ns +\+400 ns +\+100.0%")
        found = json.loads(self.output("diff", "a.slog", "b.slog", "--json"))
        self.assertEqual(found["outside_mpi"]["change_ns"], 400)
        check = ["diff", "a.slog", "b.slog", "--fail-over=50%"]
        self.assertIn("(outside MPI) went from", self.refusal(1, *check, "--name=outside"))
        self.output(*check, "--name=*")

    def test_regions_and_the_pauses_between_polls_are_outside(self):
        polls = state("MPI_Test", 500, 700, calls=9, inside_ns=30)
        self.save(
            annotated([state("solve", 100, 400), state("MPI_Send", 200, 250), polls], ranks=1)
        )
        self.assertEqual(self.outside(), (920, 670))
        self.assertEqual(self.outside("--from=150ns", "--until=600ns"), (385, 185))
        self.assertEqual(self.outside("--where=region=solve"), (250, 0))

    def test_a_window_with_no_record_is_all_outside(self):
        self.save(steps(190))
        window = ["--from=120ns", "--until=220ns"]
        self.assertEqual(self.outside(*window), (200, 200))
        found = paths_of(self.stats("--tree", *window)["tree"], "inclusive_ns")
        self.assertEqual(found, {"": (200,), "/(outside MPI)": (200,)})

    def test_only_living_threads_have_time(self):
        log = annotated(
            [
                state("MPI_Send", 0, 100),
                state("MPI_Send", 310, 320, thread=1),
                state("mode", 0, 1000, thread=2, text="of the process"),
            ],
            ranks=1,
        )
        threads = {row["thread"]: row for row in log.tables["thread"]}
        threads[0].update(system_id=7)
        threads[1].update(system_id=8, start_ns=300, end_ns=350)
        self.save(log)
        self.assertEqual((self.stats()["thread_ns"], self.outside()), (1050, (940, 940)))
        self.assertEqual(self.stats("--tree")["tree"][0]["inclusive_ns"], 1050)
