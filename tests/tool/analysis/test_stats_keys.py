"""The keys that need no annotation, the table of functions, and cut tables, worked out by hand."""

import re

from annotated import ProfileCase, annotated, name_sites, sample, state
from logs import Log, record

IO = 12


def calls():
    """Ranks 0 and 1 share a host."""
    records = [
        state("solve", 0, 500),
        state("MPI_Send", 10, 20, peer=1, comm=0, bytes=8),
        record("message", "MPI_Send", 0, 10, 25, peer=1, comm=0, bytes=8),
        state("MPI_Send", 30, 50, peer=2, comm=5, bytes=15, thread=1),
        state("MPI_Send", 10, 50, 1, peer=2, comm=0, bytes=16),
        state("MPI_Recv", 100, 180, 2, peer=-1, comm=0, bytes=0),
        state("MPI_Barrier", 200, 203, 2, comm=5),
        state("MPI_Wait", 300, 305, 2),
        state("MPI_File_write", 400, 407, 2, bytes=4096, text="out/a.h5"),
        state("MPI_File_write", 410, 419, 2, bytes=4096, text="out/b.h5"),
    ]
    log = Log(records, 3, families={"MPI_File_write": IO})
    log.tables["rank"][2]["host"] = "far"
    log.tables["comm"].append({"id": 5, "name": "rows", "ranges": [(0, 2, 2)]})
    return log


class RecordKeys(ProfileCase):
    def setUp(self):
        super().setUp()
        self.save(calls())

    def times(self, *arguments):
        return self.figures("inclusive_ns", *arguments)

    def test_where_a_call_ran(self):
        for keys, wanted in {
            "rank": {(0,): 30, (1,): 40},
            "thread": {(0,): 50, (1,): 20},
            "host": {("node",): 70},
            "rank,thread": {(0, 0): 10, (0, 1): 20, (1, 0): 40},
        }.items():
            found = self.times("--by", keys, "--name=MPI_Send")
            self.assertEqual({key[:-1]: ns for key, ns in found.items()}, wanted)
        outside = self.stats("--by=rank", "--ranks=1")["outside_mpi"]
        self.assertEqual([(r["by"], r["inclusive_ns"]) for r in outside], [({"rank": 1}, 960)])

    def test_a_spread_is_over_the_ranks_of_the_group(self):
        def spread(row):
            return [row[key]["inclusive_ns"] for key in ("least", "mean", "most")]

        for key, wanted in ("host", [30, 35, 40]), ("rank", [30, 30, 30]):
            self.assertEqual(spread(self.stats("--by", key, "--name=MPI_Send")["names"][0]), wanted)
        nodes = self.stats("--by=host", "--tree", "--name=MPI_Send")["tree"]
        self.assertEqual(spread(nodes[1]), [30, 35, 40])

    def test_the_arguments_of_a_call(self):
        self.assertEqual(
            self.times("--by=peer"),
            {(1, "MPI_Send"): 10, (2, "MPI_Send"): 60, ("any", "MPI_Recv"): 80},
        )
        self.assertEqual(
            self.times("--by=size"),
            {
                (0, "MPI_Recv"): 80,
                (8, "MPI_Send"): 30,
                (16, "MPI_Send"): 40,
                (4096, "MPI_File_write"): 16,
            },
        )
        self.assertEqual(
            self.times("--by=file"),
            {("out/a.h5", "MPI_File_write"): 7, ("out/b.h5", "MPI_File_write"): 9},
        )
        self.assertEqual(
            self.times("--by=comm,peer", "--where=comm=rows"),
            {(5, 2, "MPI_Send"): 20, (5, None, "MPI_Barrier"): 3},
        )
        self.assertEqual(self.figures("bytes", "--by=peer", kind="message"), {(1, "MPI_Send"): 8})
        self.assertIn("\n5 (rows) ", self.output("stats", "a.slog", "--by=comm"))

    def test_conditions(self):
        for where, ns in {
            "rank=1": 40,
            "rank=0-1": 70,
            "thread=1": 20,
            "host=f*": 104,
            "comm=5": 23,
            "peer=any": 80,
            "size=15": 20,
            "size=9-16": 60,
            "size=16-": 56,
            "file=b.h5": 9,
            "file=out/*": 16,
        }.items():
            found = self.times("--where", where, "--name=MPI_*")
            self.assertEqual((sum(found.values()), self.note), (ns, ""), where)
        self.assertEqual(self.times("--where=peer=7"), {})
        self.assertIn("no value of peer", self.note)

    def test_an_attribute_hides_the_key_of_its_name(self):
        self.save(annotated([state("MPI_Send", 1, 3, bytes=9)]))
        (row,) = self.stats("--by=size,mpelog.size")["names"]
        self.assertEqual(row["by"], {"size": 64, "mpelog.size": 8})


LONG = "void grid::Field<double>::sum<3>(int) const"
STACKS = {1: 0, 2: 1, 3: 2, 4: 1, 5: 4, 6: 5, 7: 4, 8: 1, 9: 8, 10: 1, 11: 1, 12: 1}
FUNCTIONS = {
    1: "main",
    2: "solve",
    3: "solve._omp_fn.0",
    4: "PMPI_Wait",
    5: "MPI_Test",
    6: "opal_progress",
    7: "(logging)",
    8: ["max@/usr/include/c++/12/algorithm", "flux", "step"],
    10: LONG,
}


class Functions(ProfileCase):
    def setUp(self):
        super().setUp()
        times = {2: 10, 3: 20, 6: 400, 4: 100, 7: 5, 8: 70, 9: 1, 10: 2, 11: 3, 12: 4}
        samples = [sample(site, site, ns) for site, ns in times.items()]
        records = [*samples, sample(50, 3, 90, rank=1), state("halo", 0, 5)]
        self.save(name_sites(annotated(records, STACKS), FUNCTIONS))

    def rows(self, *arguments):
        return [
            (*row.get("by", {}).values(), row["name"], row["exclusive_ns"], row["inclusive_ns"])
            for row in self.stats(*arguments)["functions"]
        ]

    def test_the_flat_table(self):
        self.assertEqual(
            self.rows("--by=function"),
            [
                ("MPI_Wait", 500, 505),
                ("solve", 120, 120),
                ("flux", 70, 71),
                ("(app)", 8, 8),
                ("(logging)", 5, 5),
                (LONG, 2, 2),
                ("main", 0, 705),
                ("step", 0, 71),
            ],
        )
        text = self.output("stats", "a.slog", "--by=function")
        self.assertRegex(text, r"\n17.0% +120 ns +120 ns +30 ns +60 ns +90 ns +3 +solve\n")
        self.assertIn(" grid::Field::sum\n", text)
        self.assertIn(LONG, self.output("stats", "a.slog", "--by=function", "--all"))

    def test_with_other_keys_and_conditions(self):
        self.assertEqual(
            self.rows("--by=function,rank", "--name=solve"),
            [(0, "solve", 30, 30), (1, "solve", 90, 90)],
        )
        self.assertEqual(self.rows("--by=function", "--where=region=halo")[1], ("solve", 30, 30))
        self.assertEqual(self.rows("--by=function", "--where=function=step")[0], ("flux", 70, 71))
        found = self.rows("--by=function", "--where=function=grid::Field::sum")
        self.assertEqual(found[0], (LONG, 2, 2))

    def test_trees_and_sites_are_shortened_too(self):
        self.save(name_sites(annotated([sample(1, 10, 9)], STACKS), FUNCTIONS))
        for option in "--tree", "--by=callpath":
            self.assertIn(" grid::Field::sum", self.output("stats", "a.slog", option))
            for whole in "--all", "--json":
                self.assertIn(LONG, self.output("stats", "a.slog", option, whole))

    def test_refusals(self):
        self.assertIn("flat table", self.refusal(1, "stats", "a.slog", "--by=function", "--tree"))
        self.save(calls())
        self.assertIn("no samples", self.refusal(1, "stats", "a.slog", "--by=function"))


class Wrappers(ProfileCase):
    def test_a_line_gets_the_first_caller_that_tells_its_paths_apart(self):
        paths = {
            "MPI_Allreduce": ["gsum energy main", "gsum pressure main", "gsum pressure", "gsum"],
            "MPI_Bcast": ["share tell read", "share tell write"],
            "MPI_Send": ["halo step main", "halo step"],
        }
        sites, lines, records = {}, {}, []
        for name, path in [(call, one) for call, own in paths.items() for one in own]:
            site = 0
            for function in reversed(path.split()):
                site = sites.setdefault((function, site), len(sites) + 1)
            records.append(state(name, 10 * len(records), 10 * len(records) + 5, site=site))
        log = annotated(records, {site: caller for (_, caller), site in sites.items()})
        for row, (function, _) in zip(log.tables["site"], sites):
            row["offset"] = lines.setdefault(function, row["id"])
        self.save(name_sites(log, {offset: function for function, offset in lines.items()}))
        found = self.figures("calls", "--by=callsite")
        self.assertEqual(
            {re.sub(r" \(app.c:\d+\)", "", site): calls for (site, _), calls in found.items()},
            {
                "gsum < pressure": 2,
                "gsum < energy": 1,
                "gsum": 1,
                "share < ... < read": 1,
                "share < ... < write": 1,
                "halo": 2,
            },
        )


class LongTables(ProfileCase):
    def test_the_largest_rows_stay_in_their_order(self):
        lengths = [1 + 7 * rank % 120 for rank in range(120)]
        records = [state("MPI_Send", 0, ns, rank) for rank, ns in enumerate(lengths)]
        records += [
            record("message", "MPI_Send", rank, 0, 1, peer=0, bytes=size)
            for rank, size in enumerate(lengths)
        ]
        self.save(Log(records, 120))
        largest = [rank for rank, ns in enumerate(lengths) if ns > 80]
        for options, pattern, what in (
            (["--by=rank", "--name=MPI_Send"], r"\n(\d+) +MPI_Send .* ns", "rows"),
            (["--matrix"], r"\n +(\d+) +0 ", "pairs"),
        ):
            text = self.output("stats", "a.slog", *options)
            self.assertEqual([*map(int, re.findall(pattern, text))], largest)
            self.assertIn(f"Not shown: 80 smaller {what}; --all", text)
            text = self.output("stats", "a.slog", *options, "--all")
            self.assertEqual(len(re.findall(pattern, text)), 120)
        self.assertEqual(len(self.figures("calls", "--by=rank")), 120)
        self.assertIn("261 smaller paths", self.output("stats", "a.slog", "--by=rank", "--tree"))
