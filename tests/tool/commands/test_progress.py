"""A long command shows progress on a terminal, and nowhere else. A slow reader makes it long."""

import contextlib
import os
import pty
import select
import subprocess
import time
from pathlib import Path

from logs import Log, ToolCase, record

PATIENCE_SECONDS = 60


def rest_of(screen):
    shown = b""
    with contextlib.suppress(OSError):
        while piece := os.read(screen, 65536):
            shown += piece
    return shown


class Progress(ToolCase):
    def setUp(self):
        super().setUp()
        self.save(Log([record("event", "e" * 900, 0, ns) for ns in range(3000)], end_ns=3000))
        self.screen, self.terminal = pty.openpty()
        self.addCleanup(os.close, self.screen)

    def launch(self, *arguments, **streams):
        process = subprocess.Popen([self.tool, *arguments], cwd=self.directory, **streams)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def test_it_is_shown_and_erased_and_the_output_is_the_same(self):
        pipe = {"stdout": subprocess.PIPE, "bufsize": 0}
        quiet = self.launch("print", "a.slog", stderr=subprocess.PIPE, **pipe)
        shown = self.launch("print", "a.slog", stderr=self.terminal, **pipe)
        os.close(self.terminal)
        outputs, deadline = {quiet: b"", shown: b""}, time.monotonic() + PATIENCE_SECONDS
        while not select.select([self.screen], [], [], 0.1)[0] and time.monotonic() < deadline:
            for process in outputs:
                outputs[process] += process.stdout.read(8192)
        ends = {process: process.communicate(timeout=PATIENCE_SECONDS) for process in outputs}
        self.assertEqual(ends[quiet][1], b"")
        self.assertEqual(outputs[shown] + ends[shown][0], outputs[quiet] + ends[quiet][0])
        line = rb"\rprint: reading the log, 100%, \d+ s\x1b\[K"
        self.assertRegex(rest_of(self.screen), rb"\A(" + line + rb")+\r\x1b\[K\Z")

    def test_a_pager_keeps_the_screen(self):
        held = self.launch("print", "a.slog", stdout=subprocess.PIPE, stderr=self.terminal)
        self.addCleanup(os.close, self.terminal)
        self.addCleanup(held.stdout.close)
        held.stdout.read(1)
        while select.select([self.screen], [], [], 0)[0]:
            os.read(self.screen, 4096)
        self.assertEqual(select.select([self.screen], [], [], 1.5)[0], [])

    def test_a_failure_to_write_is_still_told(self):
        with Path("/dev/full").open("wb") as full:
            process = self.launch("print", "a.slog", stdout=full, stderr=self.terminal)
        os.close(self.terminal)
        self.assertIn(b"cannot write standard output: No space", rest_of(self.screen))
        self.assertEqual(process.wait(), 1)
