"""Whatever shows totals says what the log lacks, and withholds what it cannot know."""

import json

from lacking_logs import FAMILIES, NO_CALLS, excluding, run
from logs import Log, ToolCase

DIED = 1
HAS_GAPS, WAS_PAUSED = 1, 4


def spoiled(warning=None, **rank_1):
    log = run(work=200)
    log.tables["rank"][1].update(rank_1)
    if warning:
        log.tables["warning"] = [{"key": warning, "text": "things", "count": 7200}]
    return log


def without_rank_1():
    log = Log([r for r in run().records if r["rank"] == 0], end_ns=510, families=FAMILIES)
    del log.tables["rank"][1]
    return log


LOST = {
    "dropped_records": (spoiled("dropped_records", caveats=HAS_GAPS), "could not grow: 7,200"),
    "torn_blocks": (spoiled("torn_blocks", caveats=HAS_GAPS), "records are lost: 7,200"),
    "salvaged_records": (spoiled("uncounted_losses", caveats=HAS_GAPS), "an unknown number"),
    "damaged_import": (spoiled("damaged_places", caveats=HAS_GAPS), "imported file"),
    "cut_records": (spoiled("cut_records", caveats=HAS_GAPS), "this cut leaves out: 7,200"),
    "unfinished_ranks": (spoiled(status=DIED), "before the end of 1 of 2 ranks"),
    "missing_ranks": (without_rank_1(), "no records of 1 of 2 ranks"),
}
CHOSEN = {
    "pauses": (spoiled(caveats=HAS_GAPS | WAS_PAUSED), "paused on 1 of 2 ranks."),
    "mpi_calls": (spoiled(caveats=HAS_GAPS, selection=NO_CALLS), "No MPI calls were logged on 1"),
    "left_out_calls": (excluding("MPI_Send", 3), "left out the family send."),
}
FORMS = [["info"], ["stats"], ["stats", "--tree"], ["stats", "--matrix"], ["stats", "--by=region"]]


class Lacks(ToolCase):
    def setUp(self):
        super().setUp()
        self.save_whole(run())

    def save_whole(self, log):
        (self.directory / "whole.slog").write_bytes(log.to_bytes())

    def json(self, *arguments):
        return json.loads(self.output(*arguments, "--json"))

    def test_a_complete_log_gets_no_word(self):
        for form in FORMS:
            self.assertEqual(self.json(*form, "whole.slog")["lacks"], [])
            self.assertNotRegex(self.output(*form, "whole.slog"), "(?i)incomplete|logged|left out")
        self.assertNotIn("incomplete", self.output("convert", "whole.slog", "--to=svg"))

    def test_every_command_with_totals_tells_each_lack(self):
        for kind, (log, words) in {**LOST, **CHOSEN}.items():
            with self.subTest(kind):
                self.save(log)
                for form in FORMS:
                    self.assertEqual(
                        [x["kind"] for x in self.json(*form, "a.slog")["lacks"]], [kind]
                    )
                    self.assertIn(words, self.output(*form, "a.slog"))
                self.assertIn(words, self.output("diff", "whole.slog", "a.slog"))
                self.assertIn(words, self.json("diff", "a.slog", "a.slog")["b"]["lacks"][0]["text"])
                self.assertIn(words, self.output("convert", "a.slog", "--to=svg"))
                self.assertEqual(self.start("report", "a.slog", "-o", "a.html").returncode, 0)
                self.assertIn(words, (self.directory / "a.html").read_text(encoding="utf-8"))

    def test_the_check_never_passes_a_run_that_lost_records(self):
        for kind, (log, _) in LOST.items():
            self.save(log)
            for logs in ("whole.slog", "a.slog"), ("a.slog", "whole.slog"), ("a.slog", "a.slog"):
                with self.subTest(kind, logs=logs):
                    self.refusal(1, "diff", *logs, "--fail-over=900%")
                    self.refusal(1, "diff", *logs, "--fail-over=900%", "--name=MPI_Send")
                    self.assertIn("Run time: not compared", self.output("diff", *logs))
                    self.assertFalse(self.json("diff", *logs)["run_times_compare"])

    def test_the_check_passes_what_was_left_out_only_if_both_runs_chose_so(self):
        for kind, (log, _) in CHOSEN.items():
            with self.subTest(kind):
                self.save(log)
                self.output("diff", "a.slog", "a.slog", "--fail-over=1%")
                problem = self.refusal(1, "diff", "whole.slog", "a.slog", "--fail-over=900%")
                self.assertIn("leaves out calls", problem)

    def test_a_call_that_was_left_out_is_not_gone(self):
        self.save(excluding("MPI_Bcast", 8))
        text = self.output("diff", "whole.slog", "a.slog")
        self.assertRegex(text, r"\nMPI_Bcast +10 ns +not logged +unknown ")
        self.assertRegex(text, r"\n\(in no logged call\) +380 ns +390 ns +unknown ")
        found = self.json("diff", "whole.slog", "a.slog")
        changes = {row["name"]: row["change_ns"] for row in found["names"]}
        self.assertEqual(changes, {"MPI_Bcast": None, "MPI_Send": 0})

    def test_dropped_calls_are_no_gain(self):
        self.save(LOST["dropped_records"][0])
        self.assertNotIn("%", self.output("diff", "whole.slog", "a.slog"))
        found = self.json("diff", "whole.slog", "a.slog")["names"]
        self.assertEqual([row["change_ns"] for row in found], [None, None])

    def test_time_between_logged_calls_is_not_called_outside_mpi(self):
        self.save(excluding("MPI_Bcast", 8))
        for form in ["stats"], ["stats", "--tree"], ["convert", "--to=folded"]:
            text = self.start(*form, "a.slog").stdout.decode()
            self.assertIn("(in no logged call)", text)
            self.assertNotIn("(outside MPI)", text)
        self.assertTrue(self.json("stats", "a.slog")["outside_mpi"][0]["may_hold_calls"])

    def test_the_matrix_does_not_say_that_nothing_was_sent(self):
        self.save(excluding("MPI_Send", 3))
        text = self.output("stats", "a.slog", "--matrix")
        self.assertIn("does not tell whether messages were sent", text)
        self.assertNotIn("No messages", text)
        self.assertTrue(self.json("stats", "a.slog", "--matrix")["may_lack_traffic"])
        self.assertFalse(self.json("stats", "whole.slog", "--matrix")["may_lack_traffic"])
        self.save(run(without=["MPI_Send"]))
        self.assertIn("No messages.", self.output("stats", "a.slog", "--matrix"))

    def test_ranks_that_lost_nothing_are_complete(self):
        self.save(LOST["dropped_records"][0])
        counts = [len(self.json("stats", "a.slog", f"--ranks={rank}")["lacks"]) for rank in (0, 1)]
        self.assertEqual(counts, [0, 1])

    def test_real_cuts_and_salvages(self):
        for cut, kind in ("--until=125ns", "cut_records"), ("--ranks=1", "missing_ranks"):
            self.output("convert", "whole.slog", cut, "-o", "cut.slog")
            self.assertEqual([x["kind"] for x in self.json("stats", "cut.slog")["lacks"]], [kind])
        damaged = bytearray(run().to_bytes())
        damaged[100] ^= 1
        (self.directory / "a.slog").write_bytes(damaged)
        self.start("check", "a.slog", "--salvage", "-o", "saved.slog")
        (lack,) = self.json("stats", "saved.slog")["lacks"]
        self.assertEqual((lack["kind"], lack["count"]), ("salvaged_records", 10))

    def save_of_first_release(self, records):
        log = Log(records, end_ns=510, families=FAMILIES)
        log.tables["property"].append({"key": "mpi", "value": "MPICH"})
        self.save(log)

    def test_a_log_with_no_list_of_calls_is_judged_by_its_totals(self):
        records = run().records
        self.save_of_first_release(records)
        self.assertEqual(self.json("stats", "a.slog")["lacks"], [])
        self.assertIn("does not say whether calls were left out", self.output("stats", "a.slog"))
        self.output("diff", "a.slog", "whole.slog", "--fail-over=1%")
        for name in "MPI_Send", "MPI_Init":
            self.save_of_first_release(
                [r for r in records if (r["kind"], r["name"]) != ("state", name)]
            )
            self.assertEqual(self.json("stats", "a.slog")["lacks"][0]["calls"], [name])
            self.refusal(1, "diff", "a.slog", "whole.slog", "--fail-over=900%")
        self.save_of_first_release([r for r in records if r["name"] != "MPI_Send"])
        self.assertNotIn("No messages", self.output("stats", "a.slog", "--matrix"))
