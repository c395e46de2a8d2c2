import json
import os
import re
from pathlib import Path

from logs import Log, ToolCase, example, record

READERS = [["info"], ["print"], ["stats"], ["check"], ["convert", "--to", "csv"]]


class Usage(ToolCase):
    def test_version_and_help(self):
        self.assertRegex(self.output("--version"), r"\Ampelog \d+\.\d+\.\d+\n\Z")
        for name in "run", "info", "print", "stats", "check", "convert":
            self.assertIn(f"\n  {name} ", self.output("--help"))
            self.assertIn(f"Usage: mpelog {name} ", self.output(name, "--help"))
            self.assertEqual(self.output("help", name), self.output(name, "-h"))
        self.assertEqual(self.start().returncode, 2)

    def test_bad_usage_is_one_line_and_status_two(self):
        for arguments, cause in [
            (["frobnicate"], "unknown command frobnicate"),
            (["info"], "no log given"),
            (["info", "a.slog", "b.slog"], "'b.slog'"),
            (["stats", "a.slog", "--frames"], "unknown option --frames"),
            (["stats", "a.slog", "--from"], "a value must follow --from"),
            (["stats", "a.slog", "--from", "5"], "with a unit"),
            (["stats", "a.slog", "--from=2s", "--until=1s"], "later than"),
            (["print", "a.slog", "--ranks", "3-1"], "0,4-7"),
            (["print", "a.slog", "--frames", "--name", "x"], "--name"),
            (["convert", "absent.slog"], "--to"),
            (["convert", "a.slog", "--to", "xls"], "unknown format xls"),
            (["convert", "a.slog", "-o", "a.txt"], "a.txt"),
        ]:
            with self.subTest(arguments):
                self.assertIn(cause, self.refusal(2, *arguments))

    def test_options_may_come_before_the_log(self):
        self.assertEqual(
            self.output("print", "--ranks", "1", "--", "a.slog"),
            self.output("print", "a.slog", "--ranks=1"),
        )


class Failures(ToolCase):
    def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(self):
        newer = example()
        newer.version = 2
        good = example().to_bytes()
        (self.directory / "folder").mkdir()
        os.mkfifo(self.directory / "pipe")
        for name, content, cause in [
            ("absent", None, "No such file"),
            ("folder", None, "directory"),
            ("pipe", None, "pipe"),
            ("empty", b"", "empty"),
            ("foreign", b"kind,name\n" * 20, "not an mpelog log"),
            ("newer", newer.to_bytes(), "newer mpelog"),
            ("short", good[:-1], "cut short"),
            ("flipped", good[:-20] + bytes([good[-20] ^ 1]) + good[-19:], "checksum"),
        ]:
            if content is not None:
                (self.directory / name).write_bytes(content)
            for reader in READERS:
                with self.subTest(name=name, reader=reader):
                    self.assertRegex(self.refusal(1, *reader, name), f"^mpelog: {name}: .*{cause}")

    def test_a_damaged_frame_stops_only_those_that_read_it(self):
        whole = self.output("stats", "a.slog"), self.output("info", "a.slog")
        data = bytearray(example().to_bytes())
        data[90] ^= 4
        (self.directory / "a.slog").write_bytes(data)
        self.assertEqual((self.output("stats", "a.slog"), self.output("info", "a.slog")), whole)
        for reader in ["print"], ["check"], ["stats", "--from=1ns"], ["convert", "-o", "a.csv"]:
            self.assertIn("the frame at byte 16", self.refusal(1, *reader, "a.slog"))
        self.assertEqual([path.name for path in self.directory.iterdir()], ["a.slog"])
        self.assertRaises(ValueError, json.loads, self.start("print", "a.slog", "--json").stdout)

    def test_a_closed_pipe_ends_it_quietly(self):
        reading, writing = os.pipe()
        os.close(reading)
        self.addCleanup(os.close, writing)
        for reader in READERS:
            done = self.start(*reader, "a.slog", stdout=writing)
            self.assertEqual((done.returncode, done.stderr), (0, b""))

    def test_a_full_disk_is_a_failure(self):
        with Path("/dev/full").open("wb") as full:
            for reader in READERS:
                self.assertIn("No space", self.refusal(1, *reader, "a.slog", stdout=full))


class UsersText(ToolCase):
    TEXT = os.fsdecode(b"a\x1b[2J\x07\x7f\xc2\x9b\xff\xc3\xa9\nb")

    def setUp(self):
        super().setUp()
        log = Log([record("state", self.TEXT, 0, 1, 2, text=self.TEXT, end_text=self.TEXT)])
        log.tables["property"][0]["value"] = log.tables["rank"][0]["host"] = self.TEXT
        log.tables["comm"][0]["name"] = self.TEXT
        self.save(log)

    def assert_harmless(self, data):
        self.assertIsNone(re.search("[\0-\t\v-\x1f\x7f-\x9f]", data.decode()), data)

    def test_controls_never_come_out_raw(self):
        for reader in "info", "print", "stats":
            shown = self.start(reader, "a.slog").stdout
            self.assert_harmless(shown)
            self.assertIn("a\\x1b[2J\\x07\\x7f\\xc2\\x9b\\xffé\\nb", shown.decode())
            written = self.start(reader, "a.slog", "--json").stdout
            self.assert_harmless(written)
            self.assertIn(repr("a\x1b[2J\x07\x7f\x9b\ufffdé\nb"), repr(json.loads(written)))
        self.assert_harmless(self.start("info", self.TEXT).stderr)

    def test_csv_on_a_terminal_is_harmless_too(self):
        terminal, line = os.openpty()
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.close, line)
        self.assertEqual(self.start("convert", "a.slog", "--to=csv", stdout=line).returncode, 0)
        shown = b""
        while shown.count(b"\r\r\n") < 2:
            shown += os.read(terminal, 4096)
        self.assert_harmless(shown.replace(b"\r\r\n", b"\n"))
