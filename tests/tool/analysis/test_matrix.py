"""One-sided traffic in the matrix, and what the matrix cannot place."""

import json

from lacking_logs import one_sided_log
from logs import ToolCase


class Matrix(ToolCase):
    def setUp(self):
        super().setUp()
        self.save(one_sided_log())
        self.output("convert", "a.slog", "-o", "tabled.slog")

    def matrix(self, log, *arguments):
        return json.loads(self.output("stats", log, "--matrix", "--json", *arguments))

    def pairs(self, *arguments):
        return [tuple(pair.values()) for pair in self.matrix(*arguments)["one_sided"]]

    def test_transfers_go_the_way_of_their_data_with_a_table_or_without(self):
        for log in "a.slog", "tabled.slog":
            self.output("check", log)
            self.assertEqual(self.pairs(log), [(0, 1, 3, 1204), (2, 0, 1, 30)])
            self.assertEqual(self.pairs(log, "--ranks=0"), [(0, 1, 2, 1200), (2, 0, 1, 30)])
            self.assertEqual(self.pairs(log, "--name=MPI_Put"), [(0, 1, 1, 1000)])
            self.assertEqual(self.pairs(log, "--from=16ns"), [(0, 1, 1, 4), (2, 0, 1, 30)])
            wanted = [{"sender": 0, "receiver": 1, "messages": 1, "bytes": 8}]
            self.assertEqual(self.matrix(log)["matrix"], wanted)

    def test_the_text_has_squares_or_lists_of_their_own(self):
        text = self.output("stats", "a.slog", "--matrix", "--ranks=0")
        self.assertRegex(text, r"one-sided bytes .*\nfrom 0 +- +1,200 +-\nfrom 2 +30 +- +-\n")
        self.save(one_sided_log(ranks=9))
        text = self.output("stats", "a.slog", "--matrix")
        self.assertRegex(text, r"one-sided calls +one-sided bytes\n +0 +1 +3 +1,204\n")

    def test_it_says_what_is_not_in_it(self):
        for window in [], ["--from=1ns"]:
            found = self.matrix("a.slog", *window)
            self.assertEqual(found["collectives"], {"calls": 3, "bytes": 5120})
            self.assertEqual(found["other_jobs"], {"messages": 1, "bytes": 3})
        text = self.output("stats", "a.slog", "--matrix")
        self.assertIn("Not in the matrix: 5.00 KiB in 3 calls of collectives.", text)

    def test_the_table_alone_is_read_and_check_holds_it_to_the_records(self):
        log = one_sided_log()
        log.tables["transfer"] = [{"origin": 0, "target": 1, "puts": 2, "put_bytes": 7}]
        self.save(log)
        self.assertEqual(self.pairs("a.slog"), [(0, 1, 2, 7)])
        problems = self.start("check", "a.slog", "--json").stdout.decode()
        self.assertIn("gives put_bytes as 7, but the records make it 1200", problems)
        self.assertIn("rank 0 with 2 gives gets as 0", problems)
