"""A program that says where its calls are, and a log with those sites."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from logs import Log, ToolCase, record

SOURCE = Path(__file__).resolve().parent / "programs" / "sites.c"


class SymbolCase(ToolCase):
    def shell(self, *command):
        done = subprocess.run(command, cwd=self.directory, check=True, capture_output=True)
        return done.stdout.decode()

    def build(self, compiler, *flags):
        if not shutil.which(compiler):
            self.skipTest(f"{compiler} is not installed")
        self.program = self.directory / "app"
        self.shell(compiler, "-O2", "-Wl,--build-id", *flags, SOURCE, "-o", "app")
        self.calls = [[int(n) for n in line.split()] for line in self.shell("./app").splitlines()]
        found = re.search(r"Build ID: (\w+)", self.shell("readelf", "-n", "app"))
        self.save_sites([offset for offset, _, _ in self.calls], found[1] if found else "")

    def save_sites(self, offsets, build_id):
        self.build_id = build_id
        ids = range(1, len(offsets) + 1)
        log = Log([record("state", "MPI_Barrier", 0, 10 * id, 10 * id + 5, site=id) for id in ids])
        log.tables["site"] = [
            {"id": id, "offset": offsets[id - 1], "module": self.program, "build_id": build_id}
            for id in ids
        ]
        self.log = log
        self.forget_names()

    def forget_names(self):
        self.save(self.log)

    def frames(self, **options):
        done = self.start("print", "a.slog", "--json", **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.note = done.stderr.decode()
        if "built without elfutils" in self.note:
            self.skipTest("the tool was built without libdw")
        sites = sorted(json.loads(done.stdout)["sites"], key=lambda site: site["id"])
        return [[(f["function"], f["file"], f["line"]) for f in site["frames"]] for site in sites]

    def assert_resolved(self, solve="solve", inner="inner", **options):
        (_, direct, _), (_, inlined, outer) = self.calls
        file = str(SOURCE)
        expected = [[(solve, file, direct)], [(inner, file, inlined), (solve, file, outer)]]
        self.assertEqual(self.frames(**options), expected)
        self.assertEqual(self.note, "")

    def assert_offsets_only(self, why, **options):
        self.assertEqual(self.frames(**options), [[(None, None, None)]] * 2)
        self.assertRegex(
            self.note, rf"\Ampelog: only offsets are shown for .*/app, which {why}.*\n\Z"
        )
        shown = self.start("print", "a.slog").stdout.decode()
        self.assertIn(f'site="app+{self.calls[0][0]:#x}"', shown)
