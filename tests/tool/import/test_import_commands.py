"""One run in each of MPE's formats gives known answers in the commands that interpret a log."""

import json

from mpe_files import RECEIVE, SEND, Clog2, ImportCase, clog_record
from served import ServerCase

WORK, SENDING, RECEIVING = 600, 160, 154
# Microseconds, rank and number. Rank 1 waits from 100 to 9000 for rank 0, which works.
EVENTS = [
    (0, 0, WORK),
    (100, 1, RECEIVING),
    (9000, 0, SENDING),
    (9010, 0, SEND),
    (9020, 0, SENDING + 1),
    (9030, 1, RECEIVE),
    (9040, 1, RECEIVING + 1),
    (10000, 0, WORK + 1),
]
WAIT_NS = 8_900_000
# MPE1's wrappers have other names, and numbers that are higher by one.
OLD_EVENTS = [(us, rank, number + (number > 0)) for us, rank, number in EVENTS]
OLD_STATES = {WORK + 1: "work", SENDING + 1: "SEND", RECEIVING + 1: "RECV"}


def clog2():
    file = Clog2()
    for number, name in (WORK, b"work"), (SENDING, b"MPI_Send"), (RECEIVING, b"MPI_Recv"):
        file.state(number, number + 1, name, identity=number // 2)
    for us, rank, number in EVENTS:
        if number < 0:
            file.message(us, rank, number, 1 - rank)
        else:
            file.event(us, rank, number)
    return file.to_bytes()


def clog():
    records = [
        clog_record(0, 6, 0, "4i24s16s", start, start, start + 1, 0, b"red", name.encode())
        for start, name in OLD_STATES.items()
    ]
    for us, rank, number in OLD_EVENTS:
        text = b"0 8" if number < 0 else b""
        records.append(clog_record(us, 1, rank, "4i16s", number, 1 - rank, 0, 0, text))
    return b"".join([*records, clog_record(1e12, -2, 0)]).ljust(1024, b"\0")


def alog():
    lines = ["-3 0 0 2 0 0"]
    lines += [f"-13 0 {start} {start + 1} 0 0 red {name}" for start, name in OLD_STATES.items()]
    for us, rank, number in OLD_EVENTS:
        lines.append(f"{number} {rank} 0 {1 - rank} 0 {us}" + " 0 8" * (number < 0))
    return "\n".join(lines) + "\n"


class Commands(ImportCase, ServerCase):
    def each_format(self, check):
        for make in clog2, clog, alog:
            with self.subTest(make.__name__):
                self.write("a.slog", make())
                check()

    def json_of(self, *arguments):
        return json.loads(self.output(*arguments, "--json"))

    def assert_late_sender(self, analysis):
        finding = analysis["findings"][0]
        self.assertEqual(
            [finding[key] for key in ("kind", "ns", "ranks", "caused_by")],
            ["late_sender", WAIT_NS, [1], [0]],
        )

    def test_analyze(self):
        self.each_format(lambda: self.assert_late_sender(self.json_of("analyze", "a.slog")))

    def test_the_tree_of_stats(self):
        def check():
            nodes = self.json_of("stats", "a.slog", "--tree")["tree"][1:]
            self.assertEqual(
                [(node["family"], node["depth"], node["exclusive_ns"]) for node in nodes],
                [("user", 1, 9_980_000), ("send", 2, 20_000), ("receive", 1, 8_940_000)],
            )

        self.each_format(check)

    def test_diff(self):
        def check():
            names = self.json_of("diff", "a.slog", "slower", "--name", "work")["names"]
            # A mean over two ranks.
            self.assertEqual([row["change_ns"] for row in names], [1_000_000])

        self.write("slower", alog().replace("10000", "12000"))
        self.each_format(check)

    def test_report(self):
        self.each_format(
            lambda: self.assertRegex(self.output("report", "a.slog", "-o-"), f'"ns": ?{WAIT_NS},')
        )

    def test_view(self):
        def check():
            self.serve("--no-browser")
            self.assert_late_sender(self.answer("analysis"))
            self.stop()

        self.each_format(check)

    def test_each_refuses_slog2_by_name(self):
        self.write("x", b"SLOG 2.0.6" + bytes(99))
        for words in "analyze", "diff a.slog", "report -o-", "stats --tree", "stuck", "check":
            self.assertIn("x: is an SLOG-2 file", self.refusal(1, *words.split(), "x"), words)
