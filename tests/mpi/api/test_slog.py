"""SLOG-1 programs, built against the installed slog.h and -lslog with no MPI."""

import json
import re
from collections import Counter

from harness import PREFIX, PROGRAMS, MpiTestCase

LOG = "slogfile.data"
SHARED = [f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lslog"]
# Label, type, start and end in hundredths of a second, node, thread.
SEVEN = [
    ("label 0", 0, 2, 10, 0, 0),
    ("label 1", 100, 12, 20, 1, 0),
    ("label 2", 200, 22, 30, 2, 0),
    ("label 50", 500, 25, 40, 3, 0),
    ("label 4", 400, 42, 50, 0, 1),
    ("label 0", 0, 52, 60, 1, 1),
    ("label 60", 600, 62, 70, 2, 1),
]
HUNDREDTH = 10**7


class Example(MpiTestCase):
    def write(self, *arguments):
        done = self.execute(self.build("slog_intervals.c", "no-mpi", SHARED), *arguments)
        self.assertEqual(done.stderr, "")
        self.assertNotIn("differs", done.stdout)
        return done.stdout.splitlines()

    def report(self, command, *options):
        return json.loads(self.tool(command, LOG, "--json", *options).stdout)

    def table(self):
        types = {row["label"]: row["intvltype"] for row in self.report("info")["slog_types"]}
        return [
            (r.name, types[r.name], r.start_ns / HUNDREDTH, r.end_ns / HUNDREDTH, r.rank, r.thread)
            for r in self.read_log(LOG)
        ]

    def frames(self):
        return [(f["type"], f["records"]) for f in self.report("print", "--frames")["frames"]]

    def test_seven_intervals(self):
        lines = self.write()
        self.assertEqual(len(lines), 7)
        self.assertEqual(
            lines[0],
            "34 100 0 ( 1, 1 )   0.02000000000000000   0.08000000000000000 ( 0 1 0 )  22b8 { } ",
        )
        self.assertEqual(self.table(), SEVEN)
        self.assertEqual(self.frames(), [("directory", 7), ("frame", 6), ("frame", 1)])

        printed = self.tool("print", LOG).stdout.splitlines()[1:]
        pattern = r" *([\d.]+) +([\d.]+) ms +(\d) +(\d) +state +(.*)"
        shown = [re.fullmatch(pattern, line).groups() for line in printed]
        self.assertEqual(
            [(name, float(s), float(ms), int(n), int(t)) for s, ms, n, t, name in shown],
            [(name, s / 100, (e - s) * 10, n, t) for name, _, s, e, n, t in SEVEN],
        )

        info = self.report("info")
        self.assertEqual(
            [(name["text"], name["color"]) for name in info["names"]],
            [("label 0", "red"), ("label 1", "green"), ("label 2", "blue")]
            + [("label 4", "orange"), ("label 50", "gold"), ("label 60", "RoyalBlue")],
        )
        system_ids = {(t["rank"], t["thread"]): t["system_id"] for t in info["threads"]}
        self.assertEqual(system_ids, {(i % 4, i // 4): i for i in range(7)})
        self.assertEqual(
            {(t["rank"], t["thread"]): (t["process_id"], t["app"]) for t in info["slog_threads"]},
            {(i % 4, i // 4): (i % 2, i % 4) for i in range(7)},
        )
        self.assertRegex(self.tool("stats", LOG).stdout, r"label 0 +2 +160 ms")

    def test_twenty_intervals_in_either_order(self):
        for order, frames in ("start", [6, 6, 6, 2]), ("end", [3] * 6 + [2]):
            self.assertEqual(len(self.write("20", order)), 20)
            table = self.table()
            self.assertEqual((table[0][2], max(row[3] for row in table)), (2, 200))
            self.assertIn(("label 2", 200, 25, 180, 1, 4), table)
            counts = Counter(row[1] for row in table)
            self.assertEqual([counts[100 * index] for index in range(7)], [4, 3, 4, 3, 4, 1, 1])
            self.assertEqual([count for _, count in self.frames()[1:]], frames)

    def test_a_salvage_keeps_the_types(self):
        self.write()
        whole = (self.directory / LOG).read_bytes()
        (self.directory / "cut").write_bytes(whole[:-20])
        self.tool("check", "cut", "--salvage", "-o", LOG, status=None)
        self.assertEqual(self.table(), SEVEN)

    def test_old_c_and_cxx_link_the_archive(self):
        flags = ["-Wall", "-Werror", f"-I{PREFIX}/include", f"-L{PREFIX}/lib", "-static"]
        source = PROGRAMS / "slog_intervals.c"
        for compiler in ["cc", "-std=c89"], ["c++", "-x", "c++"]:
            self.execute(*compiler, *flags, source, "-lslog", "-o", "intervals")
            self.assertEqual(len(self.execute("./intervals").stdout.splitlines()), 7)
