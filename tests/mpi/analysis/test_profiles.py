"""What a program planted is found again by its annotations, call sites, counters and samples."""

import json
import shutil
from collections import Counter

from harness import PREFIX, PROGRAMS, MpiTestCase
from reports import report

LOG = "profiled.slog"
PAGES, FLOOD, MS = 1500, 210_000, 1_000_000


def line_marked(word):
    lines = (PROGRAMS / "profiled.c").read_text().splitlines()
    return next(at + 1 for at, line in enumerate(lines) if line.endswith(f"/* {word} */"))


class Profiles(MpiTestCase):
    def run_program(self, ranks, *arguments, **options):
        built = self.build("profiled.c", flags=[f"-I{PREFIX}/include/mpelog"])
        self.program = shutil.copy(built, self.directory)
        return self.launch(ranks, self.program, *arguments, **options)

    def figures(self, kind, key, *options):
        rows = report(self, "stats", LOG, *options)["names"]
        return {(*r.get("by", {}).values(), r["name"]): r[key] for r in rows if r["kind"] == kind}

    def folded(self, *options):
        lines = self.tool("convert", LOG, *options).stdout.splitlines()
        return {tuple(line.rpartition(" ")[0].split(";")): int(line.split()[-1]) for line in lines}

    def check_context(self, own_waits):
        waits = self.figures("state", "inclusive_ns", "--by=iteration", "--name=MPI_Waitall")
        self.assertEqual([*waits], [(step, "MPI_Waitall") for step in range(3)])
        for step, ns in enumerate(waits.values()):
            self.assertLessEqual(ns, own_waits[step] * 1.01)
        # The sender slept 45 ms in all once this rank was about to wait.
        own = self.figures("state", "inclusive_ns", "--by=phase", "--name=phase", "--ranks=1")
        self.assertGreater(own["halo", "phase"], 44 * MS)
        self.assertEqual(
            self.figures("message", "bytes", "--by=phase", "--by=iteration", "--ranks=0"),
            {("halo", step, "MPI_Send"): 100 * (step + 1) for step in range(3)}
            | {("report", step, "MPI_Send"): 7 for step in range(3)},
        )
        found = self.figures("state", "calls", "--by=mode", "--where=size=64", "--name=helper")
        self.assertEqual(found, {("late", "helper"): 2})
        found = self.figures("event", "calls", "--by=mode", "--where=dt=.1", "--name=snapshot")
        self.assertEqual(found, {("a=b, c", "snapshot"): 2})
        paths = self.folded("--to=folded-states")
        self.assertEqual(paths["solve", "steps", "halo", "MPI_Waitall"], sum(waits.values()))
        exclusive = self.figures("state", "exclusive_ns", "--name=MPI_*")
        self.assertEqual(exclusive["MPI_Waitall",], sum(waits.values()))
        flat = report(self, "stats", LOG)
        self.assertEqual(sum(paths.values()), flat["thread_ns"])
        rows = flat["names"] + flat["outside_mpi"]
        self.assertEqual(sum(row["exclusive_ns"] for row in rows), flat["thread_ns"])

    def check_globals(self):
        found = self.figures("message", "bytes", "--by=part,size")
        self.assertEqual(found, {(10, 64, "MPI_Send"): 621, (11, 64, "MPI_Isend"): 0})
        found = self.figures("message", "calls", "--where=part=11")
        self.assertEqual(found, {("MPI_Isend",): 3})
        listed = {row["name"]: row for row in report(self, "info", LOG)["attributes"]}
        self.assertEqual(
            [(listed[name]["value"], listed[name]["other_values"]) for name in ("size", "part")],
            [("64", []), ("10", [{"rank": 1, "value": "11"}])],
        )
        self.assertIn(" 10 (differs on 1 rank)\n", self.tool("info", LOG).stdout)

    def check_sites(self):
        halo = f"send_halo (profiled.c:{line_marked('halo')})"
        other = f"exchange (profiled.c:{line_marked('report')})"
        for kind in "state", "message":
            found = self.figures(kind, "bytes", "--by=callsite", "--name=MPI_Send")
            self.assertEqual(found, {(halo, "MPI_Send"): 600, (other, "MPI_Send"): 21})
        for place in "send_halo", f"programs/profiled.c:{line_marked('halo')}":
            found = self.figures("message", "bytes", f"--where=callsite={place}")
            self.assertEqual(found, {("MPI_Send",): 600})
        self.assertIn(f'"place":"{halo}"', self.tool("convert", LOG, "--to=perfetto").stdout)

    def check_counters(self):
        changes = {(r["counter"], r["name"]): r for r in report(self, "stats", LOG)["counters"]}
        faults = changes["rusage.minor_faults", "touch"]
        self.assertEqual(faults["measured_ns"], faults["inclusive_ns"])
        for key in "least", "most":
            self.assertIn(faults[key]["exclusive"], range(PAGES, PAGES + 30))
        self.assertLess(changes["rusage.minor_faults", "solve"]["most"]["exclusive"], PAGES)
        self.assertAlmostEqual(changes["rusage.cpu_ns", "compute"]["inclusive"] / MS, 800, delta=40)

    def check_samples(self):
        spent = Counter()
        for path, ns in self.folded("--to=folded").items():
            spent.update(dict.fromkeys(path, ns / MS))
        self.assertAlmostEqual(spent["heavy"] / (spent["heavy"] + spent["light"]), 0.7, delta=0.07)
        source = (PROGRAMS / "profiled.c").read_text()
        for path in self.folded("--to=folded"):
            called = path[path.index("main") + 1 :][:1] if "main" in path else ()
            self.assertTrue(all(name in source for name in called if name[:4] == "MPI_"), path)
        root, *nodes = report(self, "stats", LOG, "--tree", "--where=region=compute")["samples"]
        self.assertAlmostEqual(root["inclusive_ns"] / MS, 800, delta=120)
        (heavy,) = [node for node in nodes if node["label"] == "heavy"]
        self.assertEqual(nodes[heavy["parent"] - 1]["label"], "solve")
        self.assertAlmostEqual(heavy["least"]["inclusive_ns"] / MS, 280, delta=60)
        nodes = report(self, "stats", LOG, "--tree", "--where=region=reduce")["samples"]
        call = max((n for n in nodes if "MPI_Reduce_local" in n["label"]), key=lambda n: n["depth"])
        self.assertEqual(nodes[call["parent"]]["label"], "solve")

    def check_functions(self):
        rows = {r["name"]: r for r in report(self, "stats", LOG, "--by=function")["functions"]}
        self.assertAlmostEqual(rows["heavy"]["inclusive_ns"] / MS, 560, delta=120)
        rows = report(self, "stats", LOG, "--by=function", "--where=region=reduce")["functions"]
        self.assertEqual(rows[0]["name"], "MPI_Reduce_local")

    def check_a_changed_program(self):
        shutil.copy(shutil.which("true"), self.program)
        self.check_sites()
        self.check_functions()
        done = self.tool("stats", "unread.slog", "--by=callsite", "--name=MPI_Send")
        self.assertRegex(done.stdout, r"600 B +profiled\+0x[0-9a-f]+\n")
        self.assertIn("/profiled, which has changed since the run", done.stderr)

    def test_a_solver_with_every_source(self):
        done = self.run_program(2, env={"MPE_SOURCES": "rusage,callsite,cputime"})
        self.tool("check", LOG)
        shutil.copy(self.directory / LOG, self.directory / "unread.slog")
        self.check_context([int(word) for word in done.stdout.split()])
        self.check_globals()
        self.check_counters()
        if "libdw" in self.tool("print", LOG).stderr or "cputime" in done.stderr:
            self.skipTest("names need libdw, and samples libunwind")
        self.check_sites()
        self.check_samples()
        self.check_a_changed_program()

    def test_values_past_the_limits_are_folded_and_still_add_up(self):
        self.run_program(1, "flood")
        done = self.tool("stats", LOG, "--by=step", "--name=phase", "--all")
        self.assertIn("added up as (others)", done.stderr)
        rows = [line.split() for line in done.stdout.splitlines()[3:-1]]
        counts = {row[0]: int(row[3].replace(",", "")) for row in rows}
        self.assertEqual(sum(counts.values()), FLOOD)
        self.assertEqual(counts.pop("(others)"), FLOOD - len(counts))
        self.assertIn(len(counts), range(90_000, 100_000))
        found = self.figures("state", "calls", "--by=step", "--where=step=209999", "--name=phase")
        self.assertEqual(found, {(209_999, "phase"): 1})

        done = self.tool("stats", LOG, "--tree", "--json", "--name=p199*", "--name=p209*")
        self.assertIn("the tree is full", done.stderr)
        self.assertNotIn("p209999", {node["label"] for node in json.loads(done.stdout)["tree"]})
        paths = self.folded("--to=folded-states")
        self.assertIn(("(others)",), paths)
        work, within = (
            sum(self.figures("state", "exclusive_ns", *options).values())
            for options in ([], ["--where=phase=p*"])
        )
        whole = self.figures("state", "inclusive_ns", "--name=phase")["phase",]
        self.assertEqual(sum(paths.values()) - paths["(outside MPI)",], whole + work - within)
