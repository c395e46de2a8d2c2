"""Logs of each format version must open, whole, for good. A folder of fixtures/ holds the rank logs
of a small run, the log that was merged from them, and its records as CSV."""

import csv
import io
from pathlib import Path

from logs import ToolCase

VERSIONS = sorted((Path(__file__).resolve().parents[2] / "fixtures").glob("version-*"))


class StoredLogs(ToolCase):
    def assert_has_stored_records(self, log, version):
        self.output("check", log)
        with (version / "ring.csv").open(encoding="utf-8", newline="") as file:
            stored = list(csv.DictReader(file))
        text = self.output("convert", log, "--to", "csv")
        rows = csv.DictReader(io.StringIO(text, newline=""))
        self.assertEqual([{key: row[key] for key in stored[0]} for row in rows], stored)

    def test_merged_logs_open(self):
        self.assertEqual([version.name for version in VERSIONS], ["version-1"])
        for version in VERSIONS:
            self.assert_has_stored_records(str(version / "ring.slog"), version)

    def test_a_rank_log_without_its_start_is_named(self):
        for name, size in (("rank-0.clog", None), ("rank-1.clog", 100)):
            Path(self.directory, name).write_bytes((VERSIONS[0] / name).read_bytes()[:size])
        self.assertIn(b"./rank-1.clog: empty or damaged", self.start("merge", ".").stderr)

    def test_rank_logs_merge(self):
        for version in VERSIONS:
            done = self.start("merge", str(version))
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assert_has_stored_records("ring.slog", version)
