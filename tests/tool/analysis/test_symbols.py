"""Sites become names and lines. The program itself says where its calls are."""

import os
import socket

from logs import Log, record
from symbol_case import SOURCE, SymbolCase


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
        self.forget_names()
        self.assertEqual(self.frames(), [[(None, None, None)]] * 2)

    def test_symbols_alone_give_the_function_and_a_stripped_program_nothing(self):
        self.build("gcc")
        self.assertEqual(self.frames(), [[("solve", None, None)]] * 2)
        label = f'site="solve (app+{self.calls[0][0]:#x})"'
        self.assertIn(label, self.output("print", "a.slog"))
        self.shell("objcopy", "--strip-symbol=solve", "app")
        self.forget_names()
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
            self.forget_names()
            self.assert_offsets_only("cannot be read", env=settings)
            self.assertRaises(BlockingIOError, server.accept)

    def test_callers_that_lead_in_a_circle(self):
        log = Log([record("state", "MPI_Send", 0, 1, 2, site=1)])
        log.tables["site"] = [{"id": id, "caller": id % 3 + 1, "offset": 7} for id in (1, 2, 3)]
        self.save(log)
        shown = self.output("stats", "a.slog", "--by", "callpath")
        self.assertRegex(shown, r" 0x7( < 0x7){0,2}\n")
