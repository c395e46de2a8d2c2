"""The words of --name, and what is said of a name or rank that is not in the log."""

import json

from annotated import annotated, state
from logs import ToolCase

FAMILIES = {"MPI_Recv": 4, "MPI_Wait": 5, "MPI_Waitall": 5, "MPI_Bcast": 8, "MPI_File_open": 12}
NAMES = [*FAMILIES, "MPI_Send", "io", "Solve", "solve", "a, b", "two words"]
COMMANDS = [
    ["stats"],
    ["stats", "--tree"],
    ["stats", "--matrix", "--json"],
    ["print"],
    ["convert", "--to=csv"],
    ["convert", "--to=folded"],
    ["convert", "--to=svg"],
    ["diff", "a.slog"],
]


class Selection(ToolCase):
    def setUp(self):
        super().setUp()
        records = [state(name, 10 * at, 10 * at + 5) for at, name in enumerate(NAMES)]
        self.log = annotated([*records, state("phase", 500, 600, text="warm up")], ranks=3)
        for row in self.log.tables["name"]:
            row["family"] = FAMILIES.get(row["text"], row["family"])
        self.save(self.log)

    def said(self, *arguments):
        done = self.start(*arguments, "a.slog")
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr.decode()

    def test_the_words_of_mpe_include(self):
        for words, wanted in {
            "MPI_Send,MPI_Recv": {"MPI_Send", "MPI_Recv"},
            " mpi_bcast , recv,": {"MPI_Bcast", "MPI_Recv"},
            "Bcast Waitall": {"MPI_Bcast", "MPI_Waitall"},
            "wait*": {"MPI_Wait", "MPI_Waitall"},
            "COLLECTIVE": {"MPI_Bcast"},
            "p2p": {"MPI_Send", "MPI_Recv", "MPI_Wait", "MPI_Waitall"},
            "SOLVE": {"Solve", "solve"},
            "two words,solve": {"two words", "solve"},
        }.items():
            self.assert_selects(words, wanted)

    def test_an_exact_match_comes_first(self):
        for name in "io", "solve", "a, b", "MPI_Wait":
            self.assert_selects(name, {name})

    def assert_selects(self, words, wanted):
        for command, key, field in [
            (["stats"], "names", "name"),
            (["print"], "records", "name"),
            (["diff", "a.slog"], "names", "name"),
            (["stats", "--tree"], "tree", "label"),
        ]:
            rows = json.loads(self.output(*command, "a.slog", "--json", "--name", words))[key]
            self.assertEqual({row[field] for row in rows} - {"all"}, wanted, (words, command))

    def test_a_name_that_is_not_there_gets_a_line(self):
        for command in COMMANDS:
            said = self.said(*command, "--name=Send,MPI_Snd")
            self.assertRegex(
                said, r"\Ampelog: no name in (a.slog|either log) matches 'MPI_Snd'\n\Z"
            )

    def test_a_label_of_a_tree_is_there(self):
        self.assertEqual(self.said("stats", "--tree", "--name=warm up"), "")
        self.assertEqual(
            self.output("convert", "a.slog", "--to=folded", "--name=Warm*"), "warm up 100\n"
        )

    def test_a_rank_that_is_not_there_gets_a_line(self):
        del self.log.tables["rank"][1]
        self.save(self.log)
        for command in [*COMMANDS, ["info"], ["analyze"]]:
            said = self.said(*command, "--ranks=0-4,9")
            for line in "no log of rank 1\n", "no ranks 3-4; its last is 2\n", "no rank 9; its":
                self.assertIn("mpelog: a.slog has " + line, said, command)

    def test_folded_stacks_tell_what_the_log_lacks(self):
        del self.log.tables["rank"][1]
        self.save(self.log)
        said = self.said("convert", "--to=folded")
        self.assertEqual(
            said, "mpelog: a.slog is incomplete: The log has no records of 1 of 3 ranks.\n"
        )
