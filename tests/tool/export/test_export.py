"""JSON Lines, Perfetto, cuts, and what all formats share."""

import gzip
import json
import os
import re
import resource
import subprocess

from exports import Perfetto, assert_same
from logs import Log, example, record
from tangles import ExportCase, ring, tangle


def without_depths(records):
    return [json.dumps({**r, "depth": 0}) for r in records]


class JsonLines(ExportCase):
    def test_each_record_is_a_line(self):
        for log in example(), tangle(1):
            self.save(log)
            families = ["send" if r["name"].startswith("MPI_") else "user" for r in log.records]
            wanted = [{**r, "family": families[at]} for at, r in enumerate(log.records)]
            wanted = [{**r, "site": hex(r["site"])} if "site" in r else r for r in wanted]
            found = self.records()
            self.assertEqual(
                *(sorted(json.dumps(r, sort_keys=True) for r in each) for each in (found, wanted))
            )
            self.assertEqual([r["start_ns"] for r in found], [r["start_ns"] for r in wanted])

    def test_filters(self):
        found = self.records("--from=350ns", "--until=500ns", "--ranks=1", "--name=MPI_*")
        self.assertEqual([r["name"] for r in found], ["MPI_Recv"])

    def test_texts_and_the_largest_numbers(self):
        text = 'a"\\\n\x1b\x7fé\U0001f600\udcff'
        self.save(Log([record("event", text, 0, 1, text=text, value=-(2**63), calls=2**64 - 1)]))
        for name in "a.jsonl", "a.json":
            self.assertIn("cannot hold: texts that are not UTF-8 (2)\n", self.export(name))
            self.assertRegex((self.directory / name).read_bytes(), rb"\A[ -~\n]*\Z")
        (found,) = self.records()
        self.assertEqual({found["name"], found["text"]}, {text[:-1] + "\ufffd"})
        self.assertEqual((found["value"], found["calls"]), (-(2**63), 2**64 - 1))


class PerfettoExport(ExportCase):
    def read_back(self, *filters, ranks=range(2), remark=""):
        said = self.export("a.json", *filters)
        self.assertRegex(said, rf"\A{remark}\Z")
        for longest_first in False, True:
            trace = Perfetto((self.directory / "a.json").read_text(), longest_first)
            trace.assert_holds(self, self.records(*filters), ranks)
        return trace

    def test_the_viewer_keeps_every_record(self):
        remark = r"(mpelog: perfetto cannot hold: arrows that run backwards \(\d+\)\n)?"
        for filters, ranks in self.tangles(range(6)):
            self.read_back(*filters, ranks=ranks, remark=remark)

    def test_an_arrow_points_forwards_though_its_receive_began_first(self):
        self.assertEqual(self.read_back().arrows, [((0, 0, 200), (1, 0, 350))])

    def test_only_a_state_that_crosses_leaves_its_thread(self):
        spans = {"first": (0, 10), "crossing": (5, 30), "call": (6, 8), "next": (10, 40)}
        self.save(Log([record("state", name, 0, *span) for name, span in spans.items()]))
        moved = {s.event["name"]: s.track for s in self.read_back().slices if s.track != "thread 0"}
        self.assertEqual(moved, {"crossing": "thread 0, crossing 1"})

    def test_ranks_and_threads_are_named_and_ordered(self):
        self.save(Log([record("event", "e", 11, 9 - t, thread=t) for t in (0, 2, 1)], ranks=12))
        trace = self.read_back("--ranks=2,11")
        for what, names in [
            ("process", ["rank 2 on node", "rank 11 on node"]),
            ("thread", ["thread 0", "thread 1", "thread 2"]),
        ]:
            keys = sorted((key for key in trace.names if key[0] == what), key=trace.places.get)
            self.assertEqual([trace.names[key] for key in keys], names)

    def test_nanoseconds_survive_a_run_of_days(self):
        starts = [10**power + step for power in range(1, 16) for step in (-1, 3, 7)]
        self.save(Log([record("state", "s", 0, ns, ns + 1) for ns in starts], end_ns=10**16))
        self.assertEqual([s.start_ns for s in self.read_back().slices], starts)

    def test_deep_states_and_crowded_instants(self):
        envelope = {"peer": 1, "tag": 0, "bytes": 1, "posted_ns": 0}
        records = [record("state", "s", 0, at, 1200 - at, depth=at) for at in range(520)]
        records += [record("event", "e", 0, 600, depth=520, value=at) for at in range(520)]
        records += [record("message", "MPI_Startall", 0, 610, 700, **envelope)] * 4100
        self.save(Log(records, end_ns=1200))
        marks = [s.event["name"] for s in self.read_back().slices if s.event["cat"] == "message"]
        self.assertEqual(marks, ["send", "send", "receive", "receive"])

    def test_losses_are_counted_in_one_line(self):
        back = {"peer": 1, "tag": 0, "bytes": 1, "posted_ns": 0, "flags": ["ambiguous"]}
        records = [record("message", "MPI_Send", 0, ns, 5, **back) for ns in (4, 6, 7)]
        self.save(Log([*records, record("counter", "c", 0, 9, value=2**53 + 1)]))
        self.assertEqual(
            self.export("a.json"),
            "mpelog: perfetto cannot hold: arrows that run backwards (2), "
            "last digits of counter readings past 2^53 (1)\n",
        )

    def test_too_much_for_a_browser_gets_a_window_that_is_not(self):
        self.save(Log([record("event", "n" * 10**6, 0, ns) for ns in range(600)]))
        command = "convert", "a.slog", "--to=perfetto"
        done = self.start(*command, stdout=subprocess.DEVNULL)
        self.assertEqual(done.returncode, 0)
        advice = re.fullmatch(
            r"mpelog: 572 MiB .* browser: .* (--from 0ns --until 267ns), .*\n", done.stderr.decode()
        )
        self.assertIsNotNone(advice, done.stderr)
        done = self.start(*command, *advice[1].split(), stdout=subprocess.DEVNULL)
        self.assertEqual((done.returncode, done.stderr), (0, b""))

    def test_an_empty_selection_is_a_trace_too(self):
        self.assertEqual(self.read_back("--from=1s").slices, [])

    def test_4096_ranks(self):
        self.save(ring(4096))
        self.assertEqual(len(self.read_back(ranks=range(4096)).arrows), 4096)


class Cut(ExportCase):
    def cut(self, *filters):
        self.assertEqual(self.export("cut.slog", *filters), "")
        self.output("check", "cut.slog")
        return json.loads(self.output("info", "cut.slog", "--json"))

    def test_it_holds_the_selected_records_and_passes_the_check(self):
        for filters, ranks in self.tangles(range(4)):
            info = self.cut(*filters)
            found, wanted = self.records(log="cut.slog"), self.records(*filters)
            assert_same(self, without_depths(found), without_depths(wanted))
            self.assertEqual(sorted(row["rank"] for row in info["ranks"]), list(ranks))
            if not filters:
                assert_same(self, map(json.dumps, found), map(json.dumps, wanted))

    def test_its_totals_are_those_of_the_selection(self):
        window = ["--from=250ns", "--until=550ns"]
        for filters, repeated in (["--ranks=1"], []), (window, window):
            self.cut(*filters)
            for view in [], ["--matrix"]:
                found = json.loads(self.output("stats", "cut.slog", "--json", *view, *repeated))
                wanted = json.loads(self.output("stats", "a.slog", "--json", *view, *filters))
                key = "matrix" if view else "names"
                self.assertEqual(found[key], wanted[key])
                self.assertTrue(found[key])

    def test_it_says_what_was_cut(self):
        info = self.cut("--from=250ns", "--until=360ns")
        self.assertEqual((info["run"]["start_ns"], info["run"]["end_ns"]), (100, 900))
        warnings = {row["key"]: row["count"] for row in info["warnings"]}
        self.assertEqual(warnings, {"cut_records": 6, "overhanging_states": 3})
        self.assertEqual([row["caveats"] for row in info["ranks"]], [1, 1])
        self.assertEqual([row["caveats"] for row in self.cut("--ranks=1")["ranks"]], [0])

    def test_depths_count_only_the_states_that_are_left(self):
        self.cut("--name=MPI_Send")
        self.assertEqual([r["depth"] for r in self.records(log="cut.slog")], [0] * 4)

    def test_nothing_selected(self):
        for nothing in "--from=1s", "--until=-1s", "--ranks=9", "--name=none":
            self.export("cut.slog", nothing)
            self.output("check", "cut.slog")
            self.assertEqual(
                json.loads(self.output("info", "cut.slog", "--json"))["run"]["records"], 0
            )

    def test_it_needs_a_regular_file_that_is_not_the_input(self):
        self.assertIn("-o NAME.slog", self.refusal(2, "convert", "a.slog", "--to=slog"))
        self.assertIn("being read", self.refusal(1, "convert", "a.slog", "-o", "a.slog"))
        os.mkfifo(self.directory / "pipe.slog")
        self.assertIn("regular file", self.refusal(1, "convert", "a.slog", "-o", "pipe.slog"))

    def test_4096_ranks(self):
        self.save(ring(4096))
        self.assertEqual(self.cut("--ranks=1-4095")["run"]["messages"], 4095)


class AllFormats(ExportCase):
    NAMES = ["b.jsonl", "b.json", "b.json.gz", "b.slog"]

    def test_gz_is_the_same_text(self):
        self.save(ring(1000))
        for name in "a.csv", "a.jsonl", "a.json":
            self.assertEqual(self.export(name) + self.export(f"{name}.gz"), "")
            packed = (self.directory / f"{name}.gz").read_bytes()
            self.assertEqual(gzip.decompress(packed), (self.directory / name).read_bytes())
        self.assertIn("gzipped", self.refusal(2, "convert", "a.slog", "-o", "b.slog.gz"))

    def test_a_site_is_text_in_csv(self):
        self.save(Log([record("state", "MPI_Send", 0, 1, site=0xABC)]))
        self.assertRegex(self.output("convert", "a.slog", "--to=csv"), ",0x0{13}abc\r\n$")

    def test_the_help_lists_each(self):
        for name in "csv", "jsonl", "perfetto", "otf2", "clog2", "alog", "slog":
            self.assertIn(f"\n  {name} ", self.output("convert", "--help"))

    def assert_older_files_stay(self, cause, **options):
        for name in self.NAMES:
            (self.directory / name).write_text("old")
            self.assertIn(cause, self.refusal(1, "convert", "a.slog", "-o", name, **options))
            self.assertEqual((self.directory / name).read_text(), "old")
        self.assertEqual(self.files(), sorted(["a.slog", *self.NAMES]))

    def test_a_failed_write_leaves_the_older_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.assert_older_files_stay("File too large", preexec_fn=limit)

    def test_a_damaged_log_leaves_the_older_file(self):
        data = bytearray(example().to_bytes())
        data[90] ^= 4
        (self.directory / "a.slog").write_bytes(data)
        self.assert_older_files_stay("the frame at byte 16")
        cut_short = self.start("convert", "a.slog", "--to=perfetto").stdout
        self.assertRaises(ValueError, json.loads, cut_short)
