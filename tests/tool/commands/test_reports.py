import json

from logs import Log, ToolCase, example, record


class Stats(ToolCase):
    def names(self, *arguments):
        names = json.loads(self.output("stats", "a.slog", "--json", *arguments))["names"]
        return {(row["kind"], row["name"]): row for row in names}

    def times(self, *arguments):
        return {
            name: (row["inclusive_ns"], row["exclusive_ns"])
            for (kind, name), row in self.names(*arguments).items()
            if kind == "state"
        }

    def test_the_whole_run(self):
        text = self.output("stats", "a.slog")
        self.assertRegex(text, r"\nsolve +2 +1.30 us +1.14 us +480 ns +570 ns +660 ns\n")
        self.assertRegex(text, r"\nMPI_Recv +1 +200 ns +200 ns +0 ns +100 ns +200 ns +800 B\n")
        self.assertRegex(text, r"\nMPI_Test +50 +40 ns +40 ns ")
        self.assertRegex(text, r"\nMPI_Send +2 +160 B +80 B +80 B +80 B\n")
        self.assertRegex(text, r"\nmark +1 +0 +0.5 +1\n")
        sends = self.names()["state", "MPI_Send"]
        spread = [sends[key]["exclusive_ns"] for key in ("least", "mean", "most")]
        self.assertEqual(spread, [20, 60, 100])

    def test_records_give_what_the_totals_give(self):
        self.assertEqual(self.names("--from", "1ns"), self.names())

    def test_a_window_clips_time(self):
        self.assertEqual(
            self.times("--from", "250ns", "--until", "500ns", "--ranks", "0"),
            {"solve": (250, 180), "MPI_Send": (50, 50), "MPI_Test": (20, 20)},
        )

    def test_a_name_filter_does_not_change_exclusive_time(self):
        self.assertEqual(self.times("--name", "so*"), {"solve": (1300, 1140)})
        self.assertEqual(self.times("--name", "so*", "--until", "300ns"), {"solve": (200, 100)})

    def test_the_spread_is_over_the_selected_ranks_that_have_a_log(self):
        self.assertEqual(self.names("--ranks", "1")["state", "MPI_Recv"]["least"]["calls"], 1)
        log = Log([record("event", "e", rank, 1) for rank in (0, 1)], ranks=3)
        del log.tables["rank"][2]
        self.save(log)
        self.assertEqual(self.names()["event", "e"]["mean"]["calls"], 1)

    def test_the_matrix(self):
        def pairs(*arguments):
            text = self.output("stats", "a.slog", "--matrix", "--json", *arguments)
            return [tuple(pair.values()) for pair in json.loads(text)["matrix"]]

        self.assertEqual(pairs(), [(0, 1, 1, 80), (1, 0, 1, 80)])
        self.assertEqual(pairs("--ranks", "1"), [(1, 0, 1, 80)])
        self.assertEqual(pairs("--until", "500ns"), [(0, 1, 1, 80)])
        self.assertEqual(pairs("--name", "MPI_Recv"), [])
        self.assertRegex(self.output("stats", "a.slog", "--matrix"), r"from 0 +- +80\n")
        self.save(Log([record("message", "m", 99, 1, 2, peer=5, bytes=1234)] * 2, ranks=100))
        self.assertRegex(self.output("stats", "a.slog", "--matrix"), r"\n +99 +5 +2 +2,468\n$")


class Print(ToolCase):
    def test_json_has_each_record(self):
        records = json.loads(self.output("print", "a.slog", "--json"))["records"]
        self.assertEqual([r.pop("family") for r in records][:2], ["user", "send"])
        self.assertEqual(records, example().records)
        nothing = self.output("print", "a.slog", "--json", "--from", "1s")
        self.assertEqual(json.loads(nothing), {"records": []})

    def test_lines_are_aligned_under_their_headings(self):
        heading, *lines = self.output("print", "a.slog").splitlines()
        kinds = [line[heading.index("kind") :].split(" ")[0] for line in lines]
        self.assertEqual(kinds, [r["kind"] for r in example().records])
        self.assertRegex(lines[1], r"^0.000000150 +200 ns +1 +0 +state +MPI_Recv ")
        self.assertEqual(lines[1][heading.index("details") :], "peer=any tag=any comm=0 bytes=800")

    def test_frames(self):
        (frame,) = json.loads(self.output("print", "a.slog", "--frames", "--json"))["frames"]
        self.assertEqual((frame["offset"], frame["records"], frame["start_ns"]), (16, 10, 100))
        self.assertRegex(self.output("print", "a.slog", "--frames"), r"\nframe +0 +0 +16 ")
        self.assertNotIn("\nframe", self.output("print", "a.slog", "--frames", "--until", "99ns"))


class Info(ToolCase):
    def test_warnings_clocks_threads_and_communicators(self):
        log = example()
        clock = {"offset_ns": -120 * 10**9, "drift_ppb": 500250, "error_ns": 1500}
        log.tables["rank"][1].update(clock, repaired_times=1234, largest_repair_ns=70)
        log.tables["comm"].append(
            {"id": 4, "kind": 1, "first_group_ranges": 1, "ranges": [(0, 1, 1), (-3, 0, 2)]}
        )
        self.save(log)
        text = self.output("info", "a.slog")
        self.assertRegex(text, r"\nprogram +./app\n")
        self.assertRegex(text, r"\nwarning +states that never ended: 1\n")
        self.assertRegex(text, r"\n +1 +node .* -120 s +500.250 ppm +1.50 us +1,234 +70 ns\n")
        self.assertRegex(text, r"\n +1 +1 +0 +1 +0.000000000 +0.000001000\n")
        self.assertRegex(text, r"\n +4 +inter +3 +0 \| 2 outside\n")
        facts = json.loads(self.output("info", "a.slog", "--json", "--ranks", "1"))
        self.assertEqual([rank["drift_ppm"] for rank in facts["ranks"]], [500.25])
        self.assertEqual(facts["run"]["messages"], 2)

    def test_thousands_of_ranks_fit_a_screen_and_the_worst_is_on_it(self):
        log = Log([record("event", "e", rank, 1) for rank in range(3000)], ranks=3000)
        log.tables["rank"][2345]["drift_ppb"] = -9000
        self.save(log)
        text = self.output("info", "a.slog")
        self.assertLess(text.count("\n"), 40)
        self.assertRegex(text, r"\n2345 .* -9.000 ppm")
        self.assertEqual(self.output("info", "a.slog", "--all").count(" ppm"), 3000)

    def test_a_log_with_no_records(self):
        self.save(Log([], end_ns=0))
        self.assertRegex(self.output("info", "a.slog"), r"warnings +none")
        self.assertIn("No records", self.output("stats", "a.slog"))
        self.assertIn("ok, 0 records", self.output("check", "a.slog"))
