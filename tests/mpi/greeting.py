"""What the tests of building and preloading expect from the greet programs."""

from harness import MpiTestCase, select


class GreetingTestCase(MpiTestCase):
    def assert_logged_once(self, done):
        self.assertIn("received 42\n", done.stdout)
        self.assertRegex(done.stderr, r"\A(mpelog: logging to .*\n)?mpelog: wrote .*\n\Z")
        rows = self.read_log()
        calls = select(rows, kind="state", name="MPI_Sendrecv")
        self.assertEqual(sorted(row.rank for row in calls), [0, 1])
        messages = [(row.rank, row.peer, row.tag) for row in select(rows, kind="message")]
        self.assertEqual(messages, [(0, 1, 7)])

    def assert_untraced(self, done, reason):
        """The program worked, and each of its two ranks said once why there is no log."""
        self.assertIn("received 42\n", done.stdout)
        self.assertEqual(self.logs(), [])
        lines = done.stderr.splitlines()
        self.assertEqual(len(lines), 2, done.stderr)
        for line in lines:
            self.assertRegex(line, f"^mpelog: .*{reason}")
