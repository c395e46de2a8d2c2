"""The MPE calls, as programs/manual.c makes them."""

from harness import MpiTestCase, select
from reports import report, warnings_of

LOG = "manual.slog"
INT_MIN, INT_MAX = -(2**31), 2**31 - 1


def users(rows, **wanted):
    return [row for row in select(rows, **wanted) if row.columns["family"] == "user"]


def end_value(row):
    return int(row.columns["end_value"]) if row.columns["end_value"] else None


class ManualTestCase(MpiTestCase):
    def play(self, *arguments, **options):
        return self.launch(2, self.build("manual.c"), *arguments, **options)


class Records(ManualTestCase):
    def test_states_and_events(self):
        self.play("states")
        rows = self.read_log(LOG)
        self.assertEqual(warnings_of(self, LOG), {})
        for rank in range(2):
            own = users(rows, rank=rank, thread=0)
            self.assertEqual(
                [(row.kind, row.name, row.depth, row.value, end_value(row)) for row in own],
                [
                    ("state", "outer", 0, -5, 6),
                    ("state", "MPI_Barrier", 1, INT_MIN, INT_MAX),
                    ("state", "early", 0, 0, 2),
                    ("state", "late", 1, 1, 3),
                    ("state", "first", 0, 0, 1),
                    ("state", "second", 0, 1, 2),
                    ("state", "recursive", 0, 0, 3),
                    ("state", "recursive", 1, 1, 2),
                    ("state", "switch", 0, 0, 1),
                    ("state", "switch", 0, 2, 3),
                    ("state", f"of rank {rank}", 0, 0, 1),
                    ("state", "drawn", 0, 0, 3),
                    ("event", "odd one", 1, 1, None),
                    ("event", "solo", 1, 2, None),
                    ("state", "state 603", 0, 0, 1),
                    ("event", "event -101", 0, 2, None),
                    ("state", "threaded", 0, 7, 8),
                ],
            )
            outer, barrier, early, late, first, second = own[:6]
            self.assertEqual(
                [(row.text, row.columns["end_text"]) for row in (outer, barrier, own[13])],
                [('from "here",\n', "'=to there"), ("", ""), ("note", "")],
            )
            (call,) = select(rows, rank=rank, name="MPI_Barrier", depth=2)
            self.assertEqual(call.columns["family"], "collective")
            self.assert_rising(barrier.start_ns, call.start_ns, call.end_ns, barrier.end_ns)
            self.assert_rising(early.start_ns, late.start_ns, early.end_ns, late.end_ns)
            self.assertIn(second.start_ns - first.end_ns, (0, 1))
            (worker,) = select(rows, rank=rank, thread=1)
            self.assertEqual((worker.name, worker.depth, end_value(worker)), ("threaded", 0, 1))
            self.assert_rising(own[-1].start_ns, worker.start_ns, worker.end_ns, own[-1].end_ns)

        colors = {row["text"]: row["color"] for row in report(self, "info", LOG)["names"]}
        self.assertEqual((colors["outer"], colors["solo"]), ("red", "navy blue"))
        barriers = report(self, "stats", LOG, "--name", "MPI_Barrier")["names"]
        self.assertCountEqual(
            [(row["family"], row["calls"]) for row in barriers], [("user", 2), ("collective", 2)]
        )

    def assert_rising(self, *times):
        self.assertEqual(list(times), sorted(set(times)))

    def test_long_names_and_texts(self):
        self.play("long_texts")
        rows = self.read_log(LOG)
        name = "größe→" * 12000
        for rank in range(2):
            state, *sized, longest, cut = users(rows, rank=rank)
            # Compared in one step each, to keep a failure's report short.
            self.assertTrue(state.name == name)
            self.assertTrue(state.text == "計算" * 40000)
            self.assertTrue(state.columns["end_text"] == name)
            self.assertEqual([row.value for row in sized], list(range(63000, 66000, 97)))
            self.assertTrue(all(row.text == "x" * row.value for row in sized))
            self.assertEqual((len(longest.text), len(cut.text)), (2**20, 2**20))
        self.assertEqual(warnings_of(self, LOG), {"cut_texts": 2})

    def test_arrows_pair_only_with_each_other(self):
        self.play("arrows")
        rows = self.read_log(LOG)
        messages = select(rows, kind="message")
        self.assertEqual({(row.rank, row.peer) for row in messages}, {(0, 1)})
        self.assertCountEqual(
            [(row.tag, row.bytes, set(row.flags)) for row in messages],
            [(1, 1000, set()), (2, 10, set()), (2, 4, set()), (2, 20, set()), (2, 4, set())]
            + [(3, 30, {"repaired"}), (4, 40, {"unmatched"}), (5, 50, {"unmatched"})],
        )
        sends, receives = (select(rows, kind="state", name=f"MPI_{n}") for n in ("Send", "Recv"))
        real = select(messages, bytes=4)
        self.assertEqual(
            [(row.start_ns, row.end_ns) for row in real],
            [(send.start_ns, receive.end_ns) for send, receive in zip(sends, receives)],
        )
        for size, inner in zip((10, 20), real):
            (drawn,) = select(messages, bytes=size)
            self.assert_rising(drawn.start_ns, inner.start_ns, inner.end_ns, drawn.end_ns)
        # An arrow that was drawn backwards is no reason to move a clock.
        self.assertEqual(
            warnings_of(self, LOG),
            {"clamped_messages": 1, "unmatched_sends": 1, "unmatched_receives": 1},
        )

    def test_stopped_logging_records_nothing_and_later_messages_pair(self):
        self.play("pauses")
        rows = self.read_log(LOG)
        self.assertEqual(warnings_of(self, LOG), {})
        for rank, calls in enumerate([["MPI_Send"] * 2, ["MPI_Recv"]]):
            self.assertEqual(
                [(row.name, row.value) for row in users(rows, rank=rank)],
                [("mark", 1), ("mark", 3), ("mark", 4)],
            )
            self.assertEqual(
                [row.name for row in select(rows, kind="state", rank=rank)],
                ["MPI_Init_thread", *calls, "MPI_Finalize"],
            )
        messages = select(rows, kind="message")
        self.assertEqual([row.bytes for row in messages], [4, 20, 4, 30])
        self.assertEqual(messages[2].end_ns, select(rows, name="MPI_Recv")[0].end_ns)

    def test_misuse_gives_a_code_or_a_warning(self):
        done = self.play("misuse")
        lines = [
            "early: phase 0, codes 444444444, errno kept 1",
            "active: phase 1, 0 repeats",
            "finished: phase 2, codes 444444440, errno kept 1",
            "init after finalize: 4",
            "finalized: phase 2, codes 444444440, errno kept 1",
        ]
        self.assertCountEqual(done.stdout.splitlines(), lines * 2)
        self.assertEqual(self.logs(), [LOG])
        self.assertEqual(
            [(row.kind, row.name, row.flags) for row in users(self.read_log(), rank=1)],
            [
                ("event", "lopsided", {"unmatched"}),
                ("state", "state 5", set()),
                ("event", "event 7", set()),
                ("state", "lopsided", {"open"}),
            ],
        )
        self.assertEqual(
            warnings_of(self, LOG),
            {
                "calls_outside_logging": 18,
                "bad_arguments": 8,
                "unmatched_ends": 2,
                "open_states": 2,
            },
        )
        self.assertIn("with warnings", done.stderr)


class Stretches(ManualTestCase):
    def assert_stretches(self, *logs):
        self.assertCountEqual(self.logs(), logs)
        for index, log in enumerate(logs):
            rows = self.read_log(log)
            self.assertEqual(
                [(row.name, row.value) for row in users(rows)], [("stretch", index)] * 2
            )
            self.assertEqual([row.tag for row in select(rows, kind="message")], [index])
            self.assertEqual(select(rows, name="MPI_Barrier"), [])
            self.assertEqual(warnings_of(self, log), {})
        self.assertEqual(list(self.spool.iterdir()), [])

    def test_each_finish_writes_its_log_at_once(self):
        done = self.play("stretches", "one", "two.slog", "drei ü.clog2")
        logs = ["one.slog", "two.slog", "drei ü.slog"]
        self.assertEqual(done.stdout.splitlines(), [f"0 {log} exists" for log in logs])
        self.assert_stretches(*logs)

    def test_prefix_wins_and_no_stretch_replaces_another(self):
        self.play("stretches", "one", "two", "-", env={"MPE_LOGFILE_PREFIX": "chosen"})
        self.assert_stretches("chosen.slog", "chosen-2.slog", "chosen-3.slog")

    def test_finalize_leaves_a_finished_log_alone(self):
        self.play("stretches", "manual", "-")
        self.assert_stretches("manual.slog", "manual-2.slog")

    def test_a_log_that_cannot_be_written_gives_a_code_and_keeps_the_rank_logs(self):
        done = self.play("stretches", "absent/log")
        self.assertRegex(done.stdout, r"^3 .* is missing\n$")
        self.assertIn("absent/log.slog", done.stderr)
        self.assertEqual(len(list(self.spool.glob("*/*.clog"))), 2)
