"""Traces programs whose every call is known, and compares the log with what they did."""

import itertools
import re
import shlex

from harness import MpiTestCase, select, traced
from reports import matrix_of, report, warnings_of

ANY, PROC_NULL = -1, -2
CLOSING_LINE = re.compile(
    r"mpelog: wrote (?P<file>.+) \((?P<records>[\d,]+) records, (?P<size>[\d.]+) (?P<unit>\w+)\)"
    r" in [\d.]+ (ns|us|ms|s); see it with: mpelog (?P<command>.+)"
)


def ring_calls(rank, ranks):
    """Name, peer, tag and bytes of each call of known_calls.c."""
    following, previous = (rank + 1) % ranks, (rank - 1) % ranks
    return [
        ("MPI_Init", None, None, None),
        ("MPI_Irecv", ANY, 100 + previous, 256),
        ("MPI_Send", following, 100 + rank, 4 * (rank + 1)),
        ("MPI_Wait", None, None, None),
        ("MPI_Isend", following, 7, 8 * (rank + 2)),
        ("MPI_Recv", previous, ANY, 512),
        ("MPI_Waitall", None, None, None),
        ("MPI_Send", PROC_NULL, 9, 12),
        ("MPI_Bcast", ranks - 1, None, 20),
        ("MPI_Allreduce", None, None, 4),
        ("MPI_Barrier", None, None, 0),
        ("MPI_Finalize", None, None, None),
    ]


def ring_output(rank, ranks):
    previous = (rank - 1) % ranks
    return (
        f"rank {rank}: {previous**2} from {previous} with tag {100 + previous}, "
        f"count {previous + 1}, {previous}.5, {(ranks - 1) ** 2}, sum {sum(range(ranks))}"
    )


class Ring(MpiTestCase):
    def trace(self, ranks, *command, log="known_calls.slog", **options):
        done = self.launch(ranks, *(command or [self.build("known_calls.c")]), **options)
        self.assertCountEqual(
            done.stdout.splitlines(), [ring_output(rank, ranks) for rank in range(ranks)]
        )
        self.assertEqual(self.logs(), [log])
        written = (self.directory / log).stat().st_size  # before a command adds the names
        rows = self.read_log(log)
        calls = [select(rows, kind="state", rank=rank) for rank in range(ranks)]
        self.assertEqual(len(rows), 14 * ranks)
        self.assertEqual({(row.thread, row.depth, row.calls) for row in rows}, {(0, 0, 1)})
        self.assertEqual({row.flags for row in rows}, {frozenset()})
        self.assertEqual(warnings_of(self, log), {})
        self.assert_states(calls)
        self.assert_messages(rows, calls)
        self.assert_statistics(log, calls)
        self.assert_closing_line(done.stderr, log, len(rows), written)
        self.assertEqual(list(self.spool.rglob("*mpelog*")), [])
        self.assertEqual([path.name for path in self.directory.iterdir()], [log])

    def assert_states(self, calls):
        for rank, own in enumerate(calls):
            self.assertEqual(
                [(row.name, row.peer, row.tag, row.bytes) for row in own],
                ring_calls(rank, len(calls)),
            )
            times = [time for row in own for time in (row.start_ns, row.end_ns)]
            self.assertEqual(times, sorted(times))
        self.assertLess(min(own[0].start_ns for own in calls), 2)
        # No rank leaves the barrier, or MPI_Finalize, before the last has entered it.
        for last_calls in ([own[-2] for own in calls], [own[-1] for own in calls]):
            self.assertLessEqual(
                max(row.start_ns for row in last_calls), min(row.end_ns for row in last_calls)
            )

    def assert_messages(self, rows, calls):
        for rank, own in enumerate(calls):
            other = calls[(rank + 1) % len(calls)]
            sent_posted_received = [(own[2], other[1], other[3]), (own[4], other[5], other[5])]
            self.assertEqual(
                [
                    (row.name, row.peer, row.tag, row.comm, row.bytes, row.start_ns, row.end_ns)
                    + (int(row.columns["posted_ns"]),)
                    for row in select(rows, kind="message", rank=rank)
                ],
                [
                    (send.name, send.peer, send.tag, 0, send.bytes, send.start_ns, end.end_ns)
                    + (post.start_ns,)
                    for send, post, end in sent_posted_received
                ],
            )

    def assert_statistics(self, log, calls):
        ranks = len(calls)
        self.assertEqual(
            matrix_of(self, log),
            {(rank, (rank + 1) % ranks): (2, 12 * rank + 20) for rank in range(ranks)},
        )
        stats = [row for row in report(self, "stats", log)["names"] if row["kind"] == "state"]
        self.assertCountEqual([row["name"] for row in stats], {row.name for row in calls[0]})
        for row in stats:
            by_rank = [select(own, name=row["name"]) for own in calls]
            times = [sum(call.end_ns - call.start_ns for call in own) for own in by_rank]
            everyone = list(itertools.chain(*by_rank))
            self.assertEqual(
                (row["calls"], row["bytes"], row["inclusive_ns"], row["exclusive_ns"]),
                (len(everyone), sum(call.bytes or 0 for call in everyone), sum(times), sum(times)),
            )
            self.assertEqual(row["least"]["exclusive_ns"], min(times))
            self.assertEqual(row["most"]["exclusive_ns"], max(times))
            self.assertAlmostEqual(row["mean"]["exclusive_ns"], sum(times) / ranks, delta=1)

    def assert_closing_line(self, stderr, log, records, written):
        (line,) = [line for line in stderr.splitlines() if line.startswith("mpelog: wrote")]
        parts = CLOSING_LINE.fullmatch(line)
        self.assertIsNotNone(parts, line)
        self.assertEqual((parts["file"], parts["records"]), (log, f"{records:,}"))
        size = float(parts["size"]) * {"B": 1, "KiB": 1024}[parts["unit"]]
        self.assertAlmostEqual(size / written, 1, delta=0.01)
        self.assertIn("critical path", self.tool(*shlex.split(parts["command"])).stdout)

    def test_one_rank(self):
        self.trace(1)

    def test_two_ranks_linked_statically(self):
        self.trace(2, self.build("known_calls.c", "static"))

    def test_three_ranks_under_mpelog_run(self):
        self.trace(3, *traced(self.build("known_calls.c", "plain")))

    def test_seven_ranks_with_a_spool_each(self):
        places = [self.spool / f"disk {rank}" for rank in range(7)]
        for place in places:
            place.mkdir()
        before = [place.stat().st_mtime_ns for place in places]
        self.trace(7, rank_env={rank: {"MPE_TMPDIR": place} for rank, place in enumerate(places)})
        for place, made_ns in zip(places, before):
            self.assertGreater(place.stat().st_mtime_ns, made_ns, f"{place} was not used")

    def test_sixteen_ranks(self):
        self.trace(16)

    def test_relinked_program_under_mpelog_run_is_logged_once(self):
        self.trace(2, *traced(self.build("known_calls.c")))

    def test_prefix_of_rank_0_names_the_log_with_the_job_id(self):
        settings = {
            0: {"MPE_LOGFILE_PREFIX": "my run-%j", "LSB_JOBID": "4711"},
            1: {"MPE_LOGFILE_PREFIX": "ignored", "MPE_MERGE": "no"},
        }
        no_slurm = dict.fromkeys(["SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID"])
        self.trace(2, log="my run-4711.slog", env=no_slurm, rank_env=settings)

    def test_without_a_merge_each_rank_keeps_its_log(self):
        places = [self.spool / name for name in "ab"]
        for place in places:
            place.mkdir()
        done = self.launch(
            2,
            self.build("known_calls.c"),
            env={"MPE_MERGE": "no"},
            rank_env={rank: {"MPE_TMPDIR": place} for rank, place in enumerate(places)},
        )
        self.assertEqual(self.logs(), [])
        self.assertIn("mpelog merge", done.stderr)
        for rank, place in enumerate(places):
            (log,) = place.glob("*/*.clog")
            self.assertEqual(log.name, f"rank-{rank}.clog")
            self.assertIn(b"MPI_Bcast", log.read_bytes())
            self.assertEqual(log.parent.stat().st_mode & 0o077, 0)

    def test_exit_status_is_the_programs(self):
        self.launch(1, self.build("known_calls.c"), 3, status=3)
        self.assertEqual(len(self.read_log()), 14)


class LongRun(MpiTestCase):
    MESSAGES = 20000

    def test_nothing_is_lost_or_disturbed_by_flushes(self):
        untraced = self.launch(2, self.build("many_calls.c", "plain"), self.MESSAGES)
        done = self.launch(2, self.build("many_calls.c"), self.MESSAGES)
        self.assertCountEqual(done.stdout.splitlines(), untraced.stdout.splitlines())
        self.assertEqual(done.stdout.count("errno changed 0 times, bad rank 1"), 2)

        rows = self.read_log()
        tags = list(range(self.MESSAGES))
        sends, messages = select(rows, kind="state", name="MPI_Isend"), select(rows, kind="message")
        waits = select(rows, name="MPI_Waitall", rank=1)
        self.assert_same([row.tag for row in select(rows, name="MPI_Irecv")], tags)
        self.assert_same(
            [(row.tag, row.bytes, row.start_ns, row.end_ns, row.flags) for row in messages],
            [
                (tag, tag % 50, sends[tag].start_ns, waits[tag // 1000].end_ns, set())
                for tag in tags
            ],
        )
        for rank in range(2):
            states = select(rows, kind="state", rank=rank)
            self.assert_same([row.tag for row in select(states, name="MPI_Send")], tags)
            self.assertEqual([row.flags for row in select(states, name="MPI_Ssend")], [{"failed"}])
            flushes = [row for row in states if row.columns["family"] == "tracer"]
            self.assertGreater(len(flushes), 8)
            self.assertEqual(len({row.name for row in flushes}), 1)
        self.assertEqual(warnings_of(self, "many_calls.slog"), {})
        self.assertEqual(
            matrix_of(self, "many_calls.slog"),
            {(0, 1): (self.MESSAGES, sum(tag % 50 for tag in tags))},
        )

    def assert_same(self, found, expected):
        """Names the first difference, as a diff of lists this long takes minutes."""
        for index, pair in enumerate(itertools.zip_longest(found, expected)):
            self.assertEqual(*pair, f"at index {index}")
