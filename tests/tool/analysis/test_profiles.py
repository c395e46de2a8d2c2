"""Context, trees, counters and samples, on logs whose answers are worked out by hand."""

import json
import shutil
import unittest

from annotated import ProfileCase, annotated, paths_of, reading, sample, state
from exports import Otf2, Perfetto
from logs import example, record


def steps():
    """A value that is set within main and never ended, and two steps of a phase."""
    send = {"peer": 1, "bytes": 80}
    return [
        state("main", 0, 900),
        state("dt", 50, 1000, text="0.1", flags=["open"]),
        state("phase", 100, 800, text="run"),
        state("step", 100, 400, value=10, depth=1),
        state("MPI_Send", 200, 300, site=2, **send),
        record("message", "MPI_Send", 0, 200, 450, **send),
        state("step", 400, 700, value=9),
        state("hot", 410, 690, value=1),
        state("MPI_Send", 500, 650, site=3, peer=1, bytes=7),
        record("message", "MPI_Send", 0, 500, 660, peer=1, bytes=7),
    ]


CALLERS = {1: 0, 2: 1, 3: 4, 4: 1}


class Context(ProfileCase):
    def setUp(self):
        super().setUp()
        self.save(annotated(steps(), CALLERS))

    def test_attributes_take_no_exclusive_time(self):
        wanted = {("main",): 650, ("MPI_Send",): 250}
        for arguments in [], ["--until", "999ns"], ["--where", "size=64"]:
            found = self.figures("exclusive_ns", *arguments)
            self.assertEqual({key: ns for key, ns in found.items() if ns}, wanted)
        self.assertRegex(self.output("stats", "a.slog"), r"\ndt \(attribute\) +1 +950 ns\n")

    def test_numbers_rise_and_no_value_is_last(self):
        text = self.output("stats", "a.slog", "--by", "step", "--name", "main")
        self.assertRegex(text, r"\n9 +main +0 +300 ns +150 ns .*\n10 +main .*\n\(none\) +main +1 ")

    def test_values_keep_their_types(self):
        found = self.figures("bytes", "--by=hot", "--by=dt", "--by=phase", kind="message")
        self.assertEqual(repr([*found][0]), "(True, '0.1', 'run', 'MPI_Send')")

    def test_keys_may_be_a_list(self):
        found = self.figures("bytes", "--by", "step, phase", kind="message")
        self.assertEqual(found, {(9, "run", "MPI_Send"): 7, (10, "run", "MPI_Send"): 80})

    def test_a_value_as_people_type_it(self):
        for where in "step=9", "step = 9", "step=09", "step=9.0", "step=?", "hot=1", "hot=TRUE":
            found = self.figures("bytes", "--where", where, "--where", "dt=1e-1", kind="message")
            self.assertEqual((found, self.note), ({("MPI_Send",): 7}, ""), where)
        self.assertEqual(self.stats("--where", "phase=Run")["names"], [])
        self.assertIn("no value of phase in this selection matches 'Run'", self.note)

    def test_a_loop_need_not_be_named_if_it_is_the_only_one(self):
        records = [state("iteration#a", 1, 9, value=4), state("MPI_Send", 2, 3)]
        self.save(annotated(records))
        self.assertEqual(
            self.figures("calls", "--by=iteration", "--name=M*"), {("4", "MPI_Send"): 1}
        )
        self.save(annotated([*records, state("iteration#b", 4, 5, value=0)]))
        refusal = self.refusal(1, "stats", "a.slog", "--by=iteration")
        self.assertIn("iteration#a, iteration#b", refusal)

    def test_refusals(self):
        self.assertIn("expected KEY=VALUE", self.refusal(2, "stats", "a.slog", "--where", "step"))
        self.assertIn("8 times", self.refusal(2, "stats", "a.slog", *["--by=step"] * 9))
        self.assertIn("neither --by", self.refusal(2, "stats", "a.slog", "--matrix", "--by=dt"))
        self.assertIn("no attribute 'stp'", self.refusal(1, "stats", "a.slog", "--where=stp=1"))
        self.save(example())
        self.assertIn("MPE_SOURCES=callsite", self.refusal(1, "stats", "a.slog", "--by=callsite"))

    def test_the_matrix_of_a_selection(self):
        (pair,) = self.stats("--matrix", "--where", "step=10", "--from", "420ns")["matrix"]
        self.assertEqual(pair, {"sender": 0, "receiver": 1, "messages": 1, "bytes": 80})

    def test_a_snapshots_pairs_are_its_own_context(self):
        text = r"phase=a\, b\=c\\, step=3"
        events = [record("event", "snapshot", 0, 250, text=text), record("event", "e", 0, 260)]
        self.save(annotated(steps() + events))
        self.assertEqual(
            self.figures("calls", "--by=phase", "--by=step", "--by=dt", kind="event"),
            {("a, b=c\\", 3, "0.1", "snapshot"): 1, ("run", 10, "0.1", "e"): 1},
        )

    def test_an_unmatched_receive_has_no_context_of_its_senders(self):
        lone = {"peer": 1, "bytes": 5, "posted_ns": 240, "flags": ["unmatched"]}
        self.save(annotated([*steps()[:4], record("message", "MPI_Recv", 0, 250, **lone)]))
        self.assertEqual(
            self.figures("bytes", "--by=step", kind="message"), {(None, "MPI_Recv"): 5}
        )

    def test_folded_polls_are_shared_evenly_and_are_no_parents(self):
        polls = [
            state("MPI_Test", 300, 500, calls=9, inside_ns=40),
            state("MPI_Iprobe", 310, 510, calls=9, inside_ns=20),
        ]
        self.save(annotated([steps()[0], steps()[3], *polls]))
        found = self.figures("exclusive_ns", "--by=step", "--name=MPI_*")
        self.assertEqual([*found.values()], [20, 9, 20, 11])
        self.assertEqual(
            paths_of(self.stats("--tree")["tree"], "exclusive_ns"),
            {
                "": (0,),
                "/main": (840,),
                "/main/MPI_Test": (40,),
                "/main/MPI_Iprobe": (20,),
                "/(outside MPI)": (100,),
            },
        )

    def test_sites_are_ranked_and_a_message_has_that_of_its_call(self):
        found = self.figures("exclusive_ns", "--by", "callsite")
        self.assertEqual(
            [*found.items()], [(("app+0x3", "MPI_Send"), 150), (("app+0x2", "MPI_Send"), 100)]
        )
        self.assertEqual(
            self.figures("bytes", "--by=callpath", "--where=callsite=app+0x4", kind="message"),
            {("app+0x3 < app+0x4 < app+0x1", "MPI_Send"): 7},
        )

    def test_users_text_stays_text(self):
        self.save(annotated([state("phase", 1, 9, text="a\x1b[2J;\udcff 12")]))
        for arguments in ["--by=phase"], ["--tree"]:
            self.assertIn(r"a\x1b[2J;\xff 12", self.output("stats", "a.slog", *arguments))
        self.assertEqual([*self.figures("calls", "--by=phase")], [("a\x1b[2J;\ufffd 12", "phase")])
        done = self.start("convert", "a.slog", "--to=folded")
        self.assertEqual(done.stdout, b"(outside MPI) 992\n" + rb"a\x1b[2J:\xff_12 8" + b"\n")
        self.assertIn(b"respelled (1)", done.stderr)

    def test_info_lists_attributes(self):
        log = annotated(steps())
        log.tables["metadata"] = [{"attribute": "size", "key": "unit", "value": "cells"}]
        self.save(log)
        text = self.output("info", "a.slog")
        self.assertRegex(
            text, r"\nphase +string +thread, nested\nsize +int +global +64 +unit=cells\n"
        )
        listed = json.loads(self.output("info", "a.slog", "--json"))["attributes"]
        self.assertEqual(
            [(row["scope"], row["metadata"]) for row in listed[2:5:2]],
            [("process", {}), ("global", {"unit": "cells"})],
        )

    def test_diff_takes_annotations_for_regions(self):
        regions, calls = self.output("diff", "a.slog", "a.slog").split("\ncall ")
        self.assertRegex(regions, r"\nmain +450 ns .*\n(.*\n)*step \(attribute\) +300 ns")
        self.assertIn("\nMPI_Send ", calls)

    def test_stuck_names_the_region_and_the_last_call(self):
        lasting = {"flags": ["open"]}
        records = [state("MPI_Send", 10, 20, peer=1), state("done", 30, 40)]
        for rank in 0, 1:
            records += [state("solve", 50, 1000, rank, **lasting)]
            records += [state("dt", 60, 1000, rank, text="0.1", **lasting)]
        records += [state("MPI_Ssend", 70, 1000, 1, peer=0, tag=0, comm=0, **lasting)]
        log = annotated(records)
        for row in log.tables["rank"] + log.tables["thread"]:
            row.update(status=1, is_alive=1)
        self.save(log)
        text = self.start("stuck", "a.slog").stdout.decode()
        self.assertRegex(text, "rank 0: outside MPI, after MPI_Send, in 'solve'")
        self.assertRegex(text, "rank 1: MPI_Ssend to rank 0 .*, in 'solve'")


class Trees(ProfileCase):
    def setUp(self):
        super().setUp()
        samples = [sample(150, 2, 70), sample(550, 3, 20), sample(560, 4, 9), sample(9, 3, 30, 1)]
        self.save(annotated(steps() + samples, CALLERS))

    def test_states_and_samples(self):
        self.assertEqual(
            [
                " ".join(line.split())
                for line in self.output("stats", "a.slog", "--tree").splitlines()
            ],
            [
                "a.slog: 2 ranks, 1.00 us",
                "",
                "share inclusive exclusive least mean most calls bytes state",
                "100.0% 2.00 us 1.00 us 1.00 us 1.00 us all",
                "55.0% 1.10 us 1.10 us 100 ns 550 ns 1.00 us (outside MPI)",
                "45.0% 900 ns 200 ns 0 ns 450 ns 900 ns 1 main",
                "35.0% 700 ns 450 ns 0 ns 350 ns 700 ns 1 run",
                "12.5% 250 ns 250 ns 0 ns 125 ns 250 ns 2 87 B MPI_Send",
                "Share: of all threads' time. Least, mean and most: a rank's inclusive time.",
                "",
                "share inclusive exclusive least mean most samples function",
                "100.0% 129 ns 30 ns 65 ns 99 ns 4 all",
                "100.0% 129 ns 0 ns 30 ns 65 ns 99 ns 4 app+0x1",
                "54.3% 70 ns 70 ns 0 ns 35 ns 70 ns 1 app+0x2",
                "45.7% 59 ns 9 ns 29 ns 30 ns 30 ns 3 app+0x4",
                "38.8% 50 ns 50 ns 20 ns 25 ns 30 ns 2 app+0x3",
                "CPU time, from samples. Least, mean and most: a rank's inclusive time.",
            ],
        )

    def test_samples_have_a_context(self):
        found = self.figures("cpu_ns", "--by=step", kind="event")
        self.assertEqual(found, {(9, "cputime"): 29, (10, "cputime"): 70, (None, "cputime"): 30})
        nodes = self.stats("--tree", "--where=hot=true")["samples"]
        self.assertEqual([node["inclusive_ns"] for node in nodes], [29, 29, 29, 20])

    def test_small_paths_are_hidden_and_counted(self):
        self.save(annotated([sample(1, 2, 1000), sample(2, 3, 1)], CALLERS))
        text = self.output("stats", "a.slog", "--tree")
        self.assertEqual(("app+0x3" in text, "2 paths under 0.5%" in text), (False, True))
        self.assertIn("app+0x3", self.output("stats", "a.slog", "--tree", "--all"))

    def test_folded_stacks(self):
        def folded(*arguments):
            return self.output("convert", "a.slog", *arguments).replace("app+0x", "").splitlines()

        self.assertEqual(folded("--to=folded"), ["1;2 70", "1;4 9", "1;4;3 50"])
        self.assertEqual(folded("--to=folded", "--name=*4", "--ranks=0"), ["1;4 9", "1;4;3 20"])
        wanted = ["(outside MPI) 500", "main 100", "main;run 150", "main;run;MPI_Send 50"]
        self.assertEqual(folded("--to=folded-states", "--from=600ns"), wanted)


class Counters(ProfileCase):
    def changes(self, *arguments):
        return {
            (*row.get("by", {}).values(), row["name"]): (
                row["inclusive"],
                row["exclusive"],
                row["measured_ns"],
                row["inclusive_ns"],
            )
            for row in self.stats(*arguments)["counters"]
        }

    def setUp(self):
        super().setUp()
        values = {0: 1000, 100: 1001, 200: 1003, 300: 1007, 400: 1015, 550: 1031, 600: 1063}
        self.records = [reading("faults", ns, value) for ns, value in values.items()]
        self.records += [reading("faults", 900, 1127), reading("faults", 950, 1255)]
        self.records += [state("main", 0, 900), state("solve", 100, 400), state("solve", 200, 300)]
        self.records += [state("unread", 500, 700), state("step", 50, 450, value=1)]
        self.save(annotated(self.records))

    def test_the_change_in_each_region(self):
        self.assertEqual(
            self.changes(),
            {
                (None,): (255, 128, 950, 950),
                ("main",): (127, 81, 900, 900),
                ("solve",): (14, 14, 300, 300),
                ("unread",): (32, 32, 50, 200),
            },
        )
        text = self.output("stats", "a.slog")
        self.assertRegex(text, r"\nfaults +unread +32 +32 +0 +16 +32 +25%\n")
        self.assertEqual(self.changes("--name", "step"), {("step",): (14, 0, 300, 400)})

    def test_rows_with_no_change_are_hidden_and_counted(self):
        self.save(annotated([reading("faults", 1, 5), reading("faults", 2, 5)]))
        self.assertRegex(self.output("stats", "a.slog"), r"\n\nNot shown: 1 counter row .*\n\Z")
        self.assertRegex(self.output("stats", "a.slog", "--all"), r"\nfaults +\(all\) +0 ")

    def test_nothing_is_estimated_across_the_edge_of_a_window_or_group(self):
        found = self.changes("--from=150ns", "--until=450ns")
        self.assertEqual(found["solve",], (12, 12, 200, 250))
        found = self.changes("--by=step")
        self.assertEqual(found[1, "main"], (14, 0, 300, 400))
        self.assertEqual(found[1, "step"], (14, 0, 300, 400))
        self.assertEqual(found[None, "main"], (96, 64, 350, 500))

    def test_threads_add_up_and_a_change_may_be_negative(self):
        more = [reading("faults", ns, value, 1, thread=3) for ns, value in ((5, 9), (8, -2000))]
        self.save(annotated([*self.records, *more, state("solve", 5, 8, 1, thread=3)]))
        text = self.output("stats", "a.slog")
        self.assertRegex(text, r"\nfaults +solve +-1,995 +-1,995 +-2,009 +-997.5 +14 +100%\n")

    def test_the_peak_of_a_process_counts_once(self):
        self.save(
            annotated(
                [
                    reading("rusage.peak_memory_bytes", ns + thread, 1024 * ns, thread=thread)
                    for ns in (10, 20, 30)
                    for thread in (0, 1)
                ]
            )
        )
        (row,) = self.stats()["counters"]
        self.assertEqual((row["highest"], row["inclusive"]), (30 * 1024, 20 * 1024))
        self.assertRegex(self.output("stats", "a.slog"), r"_bytes +\(all\) +30.0 KiB .* 20.0 KiB")

    def test_a_peak_is_shown_where_it_does_not_rise(self):
        peak = "rusage.peak_memory_bytes"
        records = [state("solve", 20, 30, rank) for rank in (0, 1)]
        for rank, level in (0, 1 << 30), (1, 3 << 30):
            records += [reading(peak, ns, level, rank) for ns in (20, 30)]
        self.save(annotated(records))
        text = self.output("stats", "a.slog")
        self.assertRegex(text, r"_bytes +solve +3.00 GiB +1.00 GiB +2.00 GiB +0 B +100%")
        self.assertNotIn("change of", text)

    def test_a_counter_that_falls_is_a_level(self):
        levels = {10: 40, 20: 90, 25: 70, 30: 60, 35: 65, 40: 50, 50: 20}
        records = [state("outer", 20, 50), state("inner", 30, 40)]
        records += [reading("papi.power", ns, level) for ns, level in levels.items()]
        records += [reading("papi.energy", ns, ns) for ns in levels]
        self.save(annotated(records, ranks=1))
        found = {(r["counter"], r["name"]): r.get("highest") for r in self.stats()["counters"]}
        self.assertEqual(
            {key: level for key, level in found.items() if level is not None},
            {("papi.power", None): 90, ("papi.power", "outer"): 90, ("papi.power", "inner"): 65},
        )


class Exports(ProfileCase):
    def setUp(self):
        super().setUp()
        more = [sample(150, 4, 70), reading("rusage.cpu_ns", 100, 5), state("late", 390, 420)]
        self.save(annotated(steps() + more, CALLERS))

    def test_perfetto(self):
        trace = Perfetto(self.output("convert", "a.slog", "--to=perfetto"))
        slices = {s.event["name"]: (s.track, s.event.get("args")) for s in trace.slices}
        self.assertEqual(
            slices["run"], ("thread 0", {"attribute": "phase", "calls": 1, "text": "run"})
        )
        self.assertEqual(slices["late"][0], "thread 0")
        self.assertEqual(slices["step"], ("thread 0, attributes 1", {"calls": 1, "value": 9}))
        places = [slices[name][1]["place"] for name in ("MPI_Send", "cputime")]
        self.assertEqual(places, ["app+0x3", "app+0x4"])
        self.assertEqual(trace.counters, [(0, 0, 100, "rusage.cpu_ns", 5)])

    @unittest.skipUnless(shutil.which("otf2-print"), "needs otf2-print")
    def test_otf2(self):
        self.output("convert", "a.slog", "-o", "b.otf2")
        archive = Otf2(self.directory / "b.otf2")
        entered = {e.text.split('"')[1]: e for e in archive.of_type("ENTER")}
        left = {e.text.split('"')[1] for e in archive.of_type("LEAVE")}
        self.assertEqual(left, set(entered))
        on_the_thread = {name for name, event in entered.items() if event.location == 0}
        self.assertEqual(on_the_thread, {"main", "run", "MPI_Send", "late"})
        self.assertIn("attributes 1", archive.definitions["LOCATION"][entered["dt"].location])
        self.assertEqual(entered["MPI_Send"].details["place"], "app+0x3")
        self.assertRegex(archive.definitions["METRIC_MEMBER"][0], 'Exponent: -9, Unit: "s"')

    def test_mpes_formats_take_annotations_for_the_programs_own(self):
        for name in "b.clog2", "b.alog":
            losses = self.start("convert", "a.slog", "-o", name).stderr.decode()
            self.assertRegex(losses, r"samples \(1\).*call sites \(2\)")
            rows = json.loads(self.start("stats", name, "--json").stdout)["names"]
            own = {row["name"] for row in rows if row["family"] == "user"}
            self.assertEqual(own, {"main", "late", "phase", "step", "dt", "hot"})
