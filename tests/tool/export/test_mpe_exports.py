"""CLOG2 and ALOG, read back by a model of Jumpshot's converter and by the importers."""

import os
import random
from pathlib import Path

from logs import Log, example, record
from mpe_files import Converter, ImportCase

RING = str(Path(os.environ["MPELOG_FIXTURES"]) / "version-1" / "ring.slog")
KEPT = "kind name rank thread start_ns end_ns depth value text end_text family"


def message(start_ns, end_ns, **more):
    fields = {"peer": 1, "tag": 0, "comm": 0, "bytes": 8, "peer_thread": 0, "posted_ns": end_ns}
    if end_ns is None:
        del fields["peer_thread"], fields["posted_ns"]
        fields["flags"] = ["unmatched"]
    return record("message", "MPE_Log_send", 0, start_ns, end_ns, **{**fields, **more})


def log_of(records, **options):
    log = Log(records, end_ns=max(r["end_ns"] for r in records) + 1, **options)
    for row in log.tables["name"]:
        row["family"] = 3 if row["text"].startswith("MP") else 0
    return log


def random_records(draw):
    """Whole microseconds, states that nest in themselves and cross, and texts that fit."""
    records = []
    for rank, thread in (0, 0), (0, 1), (1, 0):
        times = draw.sample(range(1000, 61000, 1000), 50)
        spans = sorted(sorted(times[at : at + 2]) for at in range(0, 50, 2))
        for at, (start, end) in enumerate(spans):
            cargo = {"value": draw.randrange(-(1 << 31), 1 << 31), "end_value": at % 2}
            cargo.update({"text": f"größe {at}"} if at % 3 else {"end_text": "a, b"})
            depth = sum(other > start for _, other in spans[:at])
            name = draw.choice(["a", "b c"])
            records.append(
                record("state", name, rank, start, end, thread=thread, depth=depth, **cargo)
            )
    for at in range(1, 30):
        records.append(message(at * 1000, at * 2000, tag=draw.randrange(3), bytes=at))
    return [*records, record("event", "a", 1, 70000, value=0, text="x"), message(80000, None)]


class Exports(ImportCase):
    def export(self, ending, *options, source="a.slog"):
        """Returns the line that counts the losses."""
        done = self.start("convert", source, "-o", "b." + ending, *options)
        self.assertEqual(done.returncode, 0, done.stderr)
        if ending == "clog2":
            self.model = Converter((self.directory / "b.clog2").read_bytes())
            self.assertEqual(self.model.table, [(at, 1) for at in range(len(self.model.table))])
            for _, meaning, *_, payload in self.model.drawn:
                self.assertEqual(bool(meaning["form"]), payload is not None)
        return done.stderr.decode()

    def assert_drawn(self, rows):
        numbers = ["rank", "thread", "start_ns", "end_ns"]
        ours = [(r["kind"], r["name"], *(int(r[key]) for key in numbers)) for r in rows]
        self.assertEqual(self.model.drawables(), sorted(r for r in ours if r[0] != "message"))
        keys = ["rank", "peer", "tag", "bytes", "start_ns", "end_ns"]
        whole = [r for r in rows if r["kind"] == "message" and "unmatched" not in r["flags"]]
        arrows = [tuple(int(r[key]) for key in keys) for r in whole]
        self.assertEqual(sorted(self.model.arrows), sorted(arrows))

    def test_what_the_formats_hold_comes_back_equal(self):
        log = log_of(random_records(random.Random(3)))
        self.save(log)
        rows = self.rows("a.slog")
        self.assertEqual(self.export("clog2"), "")
        self.assert_drawn(rows)
        self.assertEqual(self.rows("b.clog2"), rows)
        self.assertEqual(self.export("alog"), "")
        self.assertEqual(self.rows("b.alog"), [{**row, "comm": ""} for row in rows])

    def test_a_real_run_with_each_filter(self):
        window = ["--from", "699.9ms", "--until", "700.3ms"]
        for options in [], window, ["--ranks", "1"], ["--name", "MPI_I*"]:
            self.export("clog2", *options, source=RING)
            self.assert_drawn(self.rows(RING, *options))
        self.export("clog2", source=RING)
        self.assertEqual(self.columns("b.clog2", KEPT), self.columns(RING, KEPT))
        keys = "peer tag comm bytes peer_thread"
        self.assertEqual(
            self.columns("b.clog2", keys, "message"), self.columns(RING, keys, "message")
        )
        for options in [], ["--ranks", "1"]:
            self.assertIn("nanoseconds", self.export("alog", *options, source=RING))
            rounded = [
                {
                    **r,
                    **{
                        key: str((int(r[key]) + 500) // 1000 * 1000)
                        for key in ("start_ns", "end_ns")
                    },
                }
                for r in self.rows(RING, *options)
            ]
            lines = [" ".join(r[key] or "-" for key in KEPT.split()) for r in rounded]
            self.assertCountEqual(self.columns("b.alog", KEPT), lines)

    def test_a_pipe_gets_the_same_file_of_several_blocks(self):
        self.save(log_of([record("event", "e", 0, ns, text="t") for ns in range(2500)]))
        self.export("clog2")
        self.assertEqual(self.model.table_offset, 1024 + 3 * 65536)
        self.assert_drawn(self.rows("a.slog"))
        piped = self.start("convert", "a.slog", "--to", "clog2").stdout
        self.assertEqual(piped, (self.directory / "b.clog2").read_bytes())

    def test_losses_are_counted_in_one_line(self):
        self.save(example())
        for ending, more in ("clog2", []), ("alog", ["nanoseconds of time stamps (15)"]):
            line = self.export(ending)
            self.assertRegex(line, rf"\Ampelog: {ending} cannot hold: [^\n]*\n\Z")
            lost = ["counter readings (1)", "counts of folded polls (1)", "flags of records (1)"]
            lost += ["arguments of calls (1)", *more]
            self.assertCountEqual(line.strip().split(": ")[2].split(", "), lost)

    def test_equal_tags_on_two_communicators_stay_apart(self):
        log = log_of([message(1, 9, comm=3, peer=2), message(2, 8, peer=2)], ranks=3)
        log.tables["comm"].append({"id": 3, "first_group_ranges": 1, "ranges": [(2, -2, 2)]})
        self.save(log)
        self.assertEqual(self.export("clog2"), "")
        self.assertEqual(self.rows("b.clog2"), self.rows("a.slog"))
        self.assert_drawn(self.rows("a.slog"))
        self.assertRegex(self.output("info", "b.clog2"), r"3 +intra +2 +2, 0\n")
        self.assertIn("pairings of overtaken messages (1)", self.export("alog"))

    def test_an_unmatched_send_takes_no_other_receive(self):
        self.save(log_of([message(1000, None), message(2000, 3000, bytes=1 << 31)]))
        line = self.export("clog2")
        self.assertIn("unmatched messages ahead of matched ones (1)", line)
        self.assertIn("sizes of messages from 2 GiB (1)", line)
        self.assertEqual(self.model.arrows, [(0, 1, 0, (1 << 31) - 1, 2000, 3000)])
        self.export("alog")
        self.assertEqual(self.columns("b.alog", "start_ns bytes"), [f"2000 {1 << 31}"])

    def test_names_texts_and_colours_are_made_to_fit(self):
        names = [" ", "100%\n-3 0 0 9 0 0", "b", "c", "d", "é" * 20]
        colors = ["", "Red:vlines3", "navy blue", "#fe0000", "SKYBLUE4", "no such"]
        log = log_of(
            [
                record("state", name, 0, at * 1000, at * 1000, text="%f" + "€" * 20)
                for at, name in enumerate(names)
            ]
        )
        for row in log.tables["name"]:
            row["color"] = colors[row["id"]]
        self.save(log)
        line = self.export("clog2")
        for loss in "names in full (2)", "texts in full (6)", "colours (2)":
            self.assertIn(loss, line)
        self.assertEqual(
            [meaning["color"] for _, meaning, *_ in self.model.drawn],
            ["gray", "red:vlines3", "NavyBlue", "red", "SkyBlue4", "gray"],
        )
        self.assertEqual(self.columns("b.clog2", "name"), ["unnamed", *names[1:5], "é" * 15])
        self.assertEqual(set(self.columns("b.clog2", "text")), {"%f" + "€" * 9})
        self.assertIn("names and texts as they are (2)", self.export("alog"))
        self.assertEqual(self.columns("b.alog", "name")[:2], ["unnamed", "100%\\n-3 0 0 9 0 0"])

    def test_alog_times_fit_32_bits_and_are_never_negative(self):
        log = log_of([record("event", "e", 0, ns) for ns in (-7000, 9 * 10**12)])
        log.tables["run"][0]["start_ns"] = -7000
        self.save(log)
        self.assertIn("all are 7 us later", self.export("alog"))
        self.assertEqual(self.columns("b.alog", "start_ns"), ["0", str(9 * 10**12 + 7000)])
        for line in (self.directory / "b.alog").read_text().splitlines():
            self.assertIn(int(line.split()[5]), range(1 << 31))

    def test_jumpshot_gets_no_file_with_nothing_to_draw(self):
        line = self.refusal(1, "convert", "a.slog", "-o", "b.clog2", "--name", "absent")
        self.assertIn("no state, event or whole message", line)
        self.assertFalse((self.directory / "b.clog2").exists())
        self.export("alog", "--name", "absent")
        self.assertEqual(self.rows("b.alog"), [])
