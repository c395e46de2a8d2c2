"""Polls that complete nothing fold, whatever they answer."""

import collections
import json
import unittest

from cases import SharedLaunchTestCase
from harness import MPI, MpiTestCase, select

POLLS = 1000
ARRAY_FORMS = ["MPI_Testall", "MPI_Testany", "MPI_Testsome"]
ALL_FORMS = ["MPI_Test", "MPI_Request_get_status", *ARRAY_FORMS]


class IdlePolls(SharedLaunchTestCase):
    env = {}

    def start(self):
        return self.launch(2, self.build("idle_polls.c"), env=self.env, timeout=60)

    def assert_folded(self, title, names, calls=POLLS, apart=0):
        rows = self.trace.case(title, rank=0)
        counts = collections.Counter()
        for row in rows:
            counts[row.name] += row.calls
        self.assertEqual(counts, dict.fromkeys(names, calls))
        # Only a rank that loses its processor for a while starts a new record.
        self.assertLessEqual(len(rows), apart + 50 * len(names))
        return rows

    def test_no_requests(self):
        self.assert_folded("empty", ARRAY_FORMS)

    def test_null_requests(self):
        self.assert_folded("null", ALL_FORMS)

    def test_inactive_requests(self):
        self.assert_folded("inactive", ALL_FORMS)

    def test_only_the_poll_that_completes_a_request_stands_apart(self):
        ends = {row.end_ns for row in select(self.trace.rows, kind="message", peer=0)}
        for title, name in ("completed once", "MPI_Test"), ("seen once", "MPI_Request_get_status"):
            first = self.assert_folded(title, [name], apart=1)[0]
            self.assertEqual(first.calls, 1)
            self.assertIn(first.end_ns, ends)

    def test_probes_of_nobody(self):
        self.assert_folded("nobody", ["MPI_Iprobe", "MPI_Improbe"])

    def test_only_the_first_find_of_each_message_stands_apart(self):
        rows = self.assert_folded("found again", ["MPI_Iprobe"], 2 * POLLS, apart=200)
        apart = collections.Counter(row.tag for row in select(rows, calls=1))
        self.assertGreaterEqual(min(apart[tag] for tag in range(100)), 2)

    def test_an_epoch_that_goes_on(self):
        self.assert_folded("epoch", ["MPI_Win_test"])

    @unittest.skipIf(MPI.standard < (4, 0), "this MPI has no partitioned requests")
    def test_a_partition_that_has_arrived(self):
        self.assert_folded("arrived", ["MPI_Parrived"])


class IdlePollsUnderThreadMultiple(IdlePolls):
    env = {"THREAD_MULTIPLE": "yes"}


class WaitingByPolling(MpiTestCase):
    def test_analyze_sees_the_whole_wait(self):
        self.launch(2, self.build("idle_polls.c"), "late", timeout=60)
        (log,) = self.logs()
        early, late = select(self.read_log(log, "--name", "MPI_Send"), kind="message")
        report = json.loads(self.tool("analyze", log, "--json").stdout)
        waits = {row["pattern"]: row["ns"] for row in report["patterns"]}
        self.assertGreater(waits["late_sender"], 0.7 * (late.start_ns - early.end_ns))
