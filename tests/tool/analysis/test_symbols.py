"""Sites become names and lines. The program itself says where its calls are."""

import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

from logs import Log, ToolCase, record

SOURCE = Path(__file__).resolve().parents[1] / "programs" / "sites.c"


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
        self.save(log)

    def frames(self, **options):
        done = self.start("print", "a.slog", "--json", **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.note = done.stderr.decode()
        if "built without elfutils" in self.note:
            self.skipTest("the tool was built without libdw")
        sites = sorted(json.loads(done.stdout)["sites"], key=lambda site: site["id"])
        return [[(f["function"], f["file"], f["line"]) for f in site["frames"]] for site in sites]

    def assert_resolved(self, solve="solve", inner="inner"):
        (_, direct, _), (_, inlined, outer) = self.calls
        file = str(SOURCE)
        expected = [[(solve, file, direct)], [(inner, file, inlined), (solve, file, outer)]]
        self.assertEqual(self.frames(), expected)
        self.assertEqual(self.note, "")

    def assert_offsets_only(self, why, **options):
        self.assertEqual(self.frames(**options), [[(None, None, None)]] * 2)
        self.assertRegex(
            self.note, rf"\Ampelog: only offsets are shown for .*/app, which {why}.*\n\Z"
        )
        shown = self.start("print", "a.slog").stdout.decode()
        self.assertIn(f'site="app+{self.calls[0][0]:#x}"', shown)


class Names(SymbolCase):
    def test_functions_lines_and_inlined_frames(self):
        for flags in ["-g"], ["-gdwarf-4", "-no-pie"], ["-g", "-gsplit-dwarf"]:
            with self.subTest(flags):
                self.build("gcc", *flags)
                self.assert_resolved()
        self.assertIn(f'site="solve (sites.c:{self.calls[0][1]})"', self.output("print", "a.slog"))

    def test_a_program_with_no_table_of_ranges(self):
        self.build("gcc", "-g")
        self.shell("objcopy", "--remove-section=.debug_aranges", "app")
        self.assert_resolved()

    def test_cxx_names_are_demangled(self):
        self.build("g++", "-g")
        self.assert_resolved("grid::solve(double)", "grid::inner(int)")

    def test_debugging_information_in_a_file_of_its_own(self):
        self.build("gcc", "-g")
        self.shell("objcopy", "--only-keep-debug", "app", "app.debug")
        self.shell("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
        self.assert_resolved()
        self.shell("gcc", "-g", "-Wl,--build-id", SOURCE, "-o", "app.debug")
        self.assertEqual(self.frames(), [[(None, None, None)]] * 2)

    def test_symbols_alone_give_the_function_and_a_stripped_program_nothing(self):
        self.build("gcc")
        self.assertEqual(self.frames(), [[("solve", None, None)]] * 2)
        label = f'site="solve (app+{self.calls[0][0]:#x})"'
        self.assertIn(label, self.output("print", "a.slog"))
        self.shell("objcopy", "--strip-symbol=solve", "app")
        self.assertEqual(self.frames(), [[(None, None, None)]] * 2)


class WrongBinaries(SymbolCase):
    def test_changed_missing_or_no_file(self):
        self.build("gcc", "-g")
        self.shell("gcc", "-g", "-O1", "-Wl,--build-id", SOURCE, "-o", "app")
        self.assert_offsets_only("has changed since the run")
        self.program.write_text("#!/bin/sh\n")
        self.assert_offsets_only("has changed since the run")
        self.program.unlink()
        self.assert_offsets_only("cannot be read: No such file")
        os.mkfifo(self.program)
        self.assert_offsets_only("is not a file")

    def test_no_build_id(self):
        self.build("gcc", "-g", "-Wl,--build-id=none")
        self.assert_offsets_only("had no build id")

    def test_debuginfod_is_not_asked(self):
        self.build("gcc", "-s")
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.setblocking(False)
            address = f"http://127.0.0.1:{server.getsockname()[1]}"
            settings = {"DEBUGINFOD_URLS": address, "DEBUGINFOD_TIMEOUT": "1"}
            settings["DEBUGINFOD_CACHE_PATH"] = str(self.directory / "cache")
            self.assertEqual(self.frames(env=settings), [[(None, None, None)]] * 2)
            self.program.unlink()
            self.assert_offsets_only("cannot be read", env=settings)
            self.assertRaises(BlockingIOError, server.accept)

    def test_callers_that_lead_in_a_circle(self):
        log = Log([record("state", "MPI_Send", 0, 1, 2, site=1)])
        log.tables["site"] = [{"id": id, "caller": id % 3 + 1, "offset": 7} for id in (1, 2, 3)]
        self.save(log)
        shown = self.output("stats", "a.slog", "--by", "callpath")
        self.assertRegex(shown, r" 0x7( < 0x7){0,2}\n")
