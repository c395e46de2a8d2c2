import json

from logs import Log, ToolCase, column, example, record

SOLVE, RECEIVE, SEND, MESSAGE, POLLS, OPEN, COUNTER, MARK, LAST_SEND, LOST = range(10)


class Check(ToolCase):
    def problems(self, log):
        self.save(log)
        done = self.start("check", "a.slog", "--json")
        report = json.loads(done.stdout)
        self.assertEqual(done.returncode, 0 if report["ok"] else 1)
        return "\n".join(report["problems"])

    def test_a_sound_log_passes(self):
        self.assertRegex(self.output("check", "a.slog"), r"^a.slog: ok, 10 records in \d+ sections")

    def test_ties_backward_ambiguous_messages_and_lost_senders_pass(self):
        message = {"peer": 1, "bytes": 4}
        log = Log(
            [
                record("state", "a", 0, 5, 9),
                record("state", "b", 0, 5, 5, depth=1),
                record("event", "e", 0, 5),
                record("event", "e", 0, 9, depth=1, flags=["unmatched"]),
                record("state", "a", 0, 9, 12),
                record("message", "m", 0, 9, 3, flags=["ambiguous"], **message),
                record("message", "m", -3, 7, flags=["unmatched"], posted_ns=2, **message),
            ]
        )
        keys = "unmatched_ends", "ambiguous_messages", "unmatched_receives"
        log.tables["warning"] = [{"key": key, "count": 1} for key in keys]
        self.assertEqual(self.problems(log), "")

    def test_a_frame_may_have_new_columns_unless_they_are_required(self):
        log = example()
        log.frame_extra = column(25, b"new") + column(9000, b"newer")
        self.assertEqual(self.problems(log), "")
        log.frame_extra = column(42, b"new", required=True)
        self.save(log)
        self.assertIn("needs a newer mpelog", self.refusal(1, "check", "a.slog"))

    def test_each_broken_record_is_named(self):
        for index, change, problem in [
            (MESSAGE, {"end_ns": 199}, "message MPI_Send of thread 0.0 at 200 ns ends before it"),
            (MESSAGE, {"posted_ns": 351}, "before its receive was posted"),
            (MESSAGE, {"completed_ns": 199}, "completed before it started"),
            (MESSAGE, {"depth": 1}, "has a depth"),
            (LOST, {"end_ns": 801}, "unmatched but has a length"),
            (SEND, {"end_ns": 199}, "ends before it starts"),
            (SEND, {"depth": 0}, "depth unlike"),
            (MARK, {"depth": 2}, "depth unlike"),
            (MARK, {"end_ns": 701}, "has a length"),
            (MARK, {"start_ns": 590, "end_ns": 590}, "out of order"),
            (MARK, {"flags": ["open"]}, "is no state"),
            (SEND, {"peer": 2}, "peer that is no rank"),
            (SEND, {"comm": 3}, "communicator with no row"),
            (SEND, {"calls": 0}, "no call"),
            (POLLS, {"inside_ns": 201}, "more time inside"),
            (SOLVE, {"end_ns": 1001}, "outside the run"),
            (OPEN, {"end_ns": 810}, "open state of rank 1 stops"),
            (COUNTER, {"thread": 2}, "no row of the thread table"),
        ]:
            with self.subTest(problem):
                log = example()
                log.records[index].update(change)
                self.assertIn(problem, self.problems(log))

    def test_each_wrong_row_is_named(self):
        for table, change, problem in [
            ("run", {"records": 11}, "gives records as 11, but the records make it 10"),
            ("run", {"messages": 0}, "gives messages as 0"),
            ("run", {"threads": 1}, "gives threads as 1"),
            ("thread", {"records": 1}, "thread 0.0 gives records as 1"),
            ("thread", {"end_ns": 899}, "outside the life of its thread"),
            ("rank", {"rank": 1}, "rank 1 has two rows"),
            ("comm", {"ranges": [(0, 2, 2)]}, "members that are no ranks"),
            ("total", {"exclusive_ns": 1}, "solve on rank 0 gives exclusive_ns as 1"),
            ("total", {"inclusive_ns": 1}, "gives inclusive_ns as 1"),
            ("total", {"kind": 1}, "state solve on rank 0 gives records as 0"),
            ("traffic", {"bytes": 1}, "from rank 0 to 1 gives bytes as 1"),
            ("traffic", {"receiver": 0}, "from rank 0 to 1 gives messages as 0"),
            ("share", {"exclusive_ns": 1}, "the preview of solve"),
            ("warning", {"count": 2}, "gives open_states as 2"),
        ]:
            with self.subTest(problem):
                log = example()
                log.tables[table][0].update(change)
                self.assertIn(problem, self.problems(log))

    def test_many_problems_are_counted_and_a_few_shown(self):
        self.save(Log([record("event", "e", 0, ns, depth=1) for ns in range(500)]))
        done = self.start("check", "a.slog")
        self.assertEqual((done.returncode, done.stdout, done.stderr.count(b"\n")), (1, b"", 21))
        self.assertIn(b"a.slog: 500 problems in all", done.stderr)
