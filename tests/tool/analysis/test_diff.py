import json

from logs import Log, ToolCase, record


def run(ranks=2, solve=400, send=50, init=100, extra=None):
    """Rank r spends solve + 20 r in the region. The last one reaches MPI_Finalize 30 ns later."""
    records = []
    for rank in range(ranks):
        end = init + 10 + solve + 20 * rank
        last = init + 10 + solve + 20 * (ranks - 1) + 30
        message = {"peer": rank, "tag": 0, "comm": 0, "bytes": 8}
        records += [
            record("state", "MPI_Init", rank, rank, init + rank),
            record("state", "solve", rank, init + 10, end),
            record("state", "MPI_Send", rank, init + 20, init + 20 + send, depth=1, **message),
            record("message", "MPI_Send", rank, init + 20, init + 21 + send, **message),
            record("state", "MPI_Finalize", rank, end + 30, last + 5),
        ]
    if extra:
        records.append(record("state", extra, 0, init + 200, init + 210, depth=1))
    return Log(records, ranks, end_ns=5000)


class Diff(ToolCase):
    def compare(self, a, b):
        (self.directory / "a").write_bytes(a.to_bytes())
        (self.directory / "b").write_bytes(b.to_bytes())
        return json.loads(self.output("diff", "a", "b", "--json"))

    def test_times_are_means_over_the_ranks_and_the_largest_change_is_first(self):
        found = self.compare(run(), run(ranks=4, solve=200, send=70))
        self.assertEqual([found[side]["run_ns"] for side in "ab"], [460, 300])
        self.assertEqual([found[side]["bytes"] for side in "ab"], [16, 32])
        rows = [(row["name"], row["change_ns"]) for row in found["names"]]
        self.assertEqual(rows, [("solve", 230 - 410), ("MPI_Send", 20)])
        self.assertEqual(
            found["names"][0]["b"],
            {
                "calls": 1,
                "inclusive_ns": 230,
                "exclusive_ns": 160,
                "bytes": 0,
                "most_inclusive_ns": 260,
            },
        )
        text = self.output("diff", "a", "b")
        self.assertIn(
            "Run time: -160 ns -34.8%; B is 1.53 times as fast, on 2 times the ranks", text
        )
        self.assertRegex(
            text, r"\nregion .*\nsolve +410 ns +230 ns +-180 ns +-43.9% +420 ns +260 ns"
        )
        self.assertRegex(
            text, r"\ncall .*\n\(outside MPI\) .*\nMPI_Send +50 ns +70 ns +\+20 ns +\+40.0%"
        )

    def test_names_that_only_one_run_has(self):
        found = self.compare(run(extra="old"), run(extra="n\x1bew"))
        sides = {row["name"]: (row["a"] is None, row["b"] is None) for row in found["names"]}
        self.assertEqual((sides["old"], sides["n\x1bew"]), ((False, True), (True, False)))
        text = self.output("diff", "a", "b")
        self.assertRegex(text, r"\nold .* gone ")
        self.assertRegex(text, r"\nn\S+ew .* new ")
        self.assertNotIn("\x1b", text)

    def test_a_slow_start_is_no_change(self):
        self.compare(run(), run(init=3000))
        self.output("diff", "a", "b", "--fail-over", "0%")

    def test_the_check_fails_only_over_the_limit(self):
        self.compare(run(), run(solve=423))
        for limit in ("5%", "5", " 5 % ", "5.1%"):
            self.output("diff", "a", "b", "--fail-over", limit)
        self.output("diff", "b", "a", "--fail-over", "0.1%")
        problem = self.refusal(1, "diff", "a", "b", "--fail-over", "4.9%")
        self.assertIn("the run time went from 460 ns to 483 ns, which is over 4.9%", problem)
        done = self.start("diff", "a", "b", "--fail-over=1%", "--json")
        self.assertEqual((done.returncode, json.loads(done.stdout)["failed"]), (1, True))

    def test_names_narrow_the_check(self):
        self.compare(run(), run(send=60))
        check = ["diff", "a", "b", "--fail-over", "10%"]
        self.output(*check)
        self.output(*check, "--name", "solve")
        self.assertIn("MPI_Send went from", self.refusal(1, *check, "--name", "MPI_*"))
        self.assertIn("no state matches", self.refusal(1, *check, "--name", "slove"))

    def test_a_run_that_died_early_does_not_pass(self):
        dead = run(solve=100)
        dead.tables["rank"][1]["status"] = 1
        self.assertTrue(self.compare(run(), dead)["b"]["cut_short"])
        self.assertIn("B is cut short", self.output("diff", "a", "b"))
        self.assertIn("b is cut short", self.refusal(1, "diff", "a", "b", "--fail-over", "900%"))

    def test_a_log_with_no_mpi_is_timed_whole(self):
        serial = Log([record("state", "solve", 0, 10, 20)], 1, end_ns=700)
        self.assertEqual(self.compare(serial, run())["a"]["run_ns"], 700)

    def test_bad_usage(self):
        for limit in ("0.05", "5,5%", "-5%", "nan", "", "5%%", "1e2", "0x10", "."):
            problem = self.refusal(2, "diff", "a.slog", "a.slog", "--fail-over", limit)
            self.assertIn("expected a percentage", problem)
        self.assertIn("two logs", self.refusal(2, "diff", "a.slog"))
        self.assertIn("no log given", self.refusal(2, "diff"))
        self.assertIn("absent", self.refusal(1, "diff", "a.slog", "absent"))
