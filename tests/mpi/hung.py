"""Runs jobs that hang as a script tells them, and reads what `mpelog stuck` says."""

import contextlib
import json
import re

from troubled import PATIENCE_SECONDS, TroubledTestCase

NO_CYCLE = "No ranks wait for each other in a cycle."


class StuckTestCase(TroubledTestCase):
    @contextlib.contextmanager
    def job(self, *scripts, ranks=None, env=None):
        ranks = ranks or len(scripts)
        command = [self.build("scripted.c"), *scripts]
        with self.running(
            ranks,
            lambda: self.launch(ranks, *command, env=env, status=None, timeout=PATIENCE_SECONDS),
        ) as job:
            yield job

    def facts(self, place=None):
        return json.loads(self.tool("stuck", place or self.spool, "--json").stdout)

    def lines(self, place=None):
        """The report without its headline and its times."""
        self.text = self.tool("stuck", place or self.spool).stdout
        return [
            re.sub(r" \(for [^()]*s\)$", "", line) for line in self.text.splitlines()[1:] if line
        ]

    def wait_for_report(self, lines):
        self.wait_until(lambda: self.lines() == lines, lambda: self.text)
        self.assertRegex(self.text, "^The job is running")

    def assert_hang(self, scripts, lines, deadlock, **options):
        """The report is the same while the job runs and once it is dead. Returns the facts."""
        with self.job(*scripts, **options):
            self.wait_for_report(lines)
            live = self.facts()
        self.wait_until(lambda: not self.facts()["running"])
        self.assertEqual(self.lines(), lines)
        self.assertRegex(self.text, "^The job is dead")
        self.assertEqual((live["running"], live["deadlock"]), (True, deadlock))
        self.assertEqual(self.facts()["deadlock"], deadlock)
        return live

    def assert_merely_slow(self, scripts, lines, **options):
        """No report names a deadlock, and the job ends well once it is told to go on."""
        with self.job(*scripts, **options) as job:
            self.wait_for_report([*lines, NO_CYCLE])
            self.wait_until(lambda: min(row["for_ns"] for row in self.facts()["ranks"]) > 3e8)
            self.assertEqual(self.lines(), [*lines, NO_CYCLE])
            self.assertEqual(self.facts()["deadlock"], [])
            (self.directory / "go").touch()
            self.assertEqual(job.result().returncode, 0)
