"""diff's functions and mpelog scaling, on runs whose times follow Amdahl's law exactly."""

import json
from xml.etree import ElementTree

from annotated import name_sites
from logs import SAMPLE, ToolCase, record
from runs import DIED, MS, Run

FUNCTIONS = {1: "main", 2: "solve", 3: "void Mesh<a&b>::index(int)", 4: "MPI_Barrier", 5: "rare"}
SERIAL = FUNCTIONS[3]


def program(ranks, solve, serial=100, sampled=True, named=True, rare=0):
    """Times are in ms. All ranks solve, rank 0 alone indexes, and a barrier then takes 10."""
    end = (solve + serial + 10) * MS
    run = Run(*[end] * ranks)
    run.collective("Barrier", [(solve + serial * (rank == 0)) * MS for rank in range(ranks)], end)
    for rank in range(ranks if sampled else 0):
        sites = [2] * (solve // 10) + [4 if rank else 3] * (serial // 10)
        run.records += [
            record("event", "cputime", rank, (10 * at + 5) * MS, site=site, value=10 * MS)
            for at, site in enumerate([5] * rare + sites[rare:])
        ]
    module = "app" if named else "/absent/app"
    run.tables["site"] = [
        {"id": site, "caller": site > 1, "offset": site, "module": module} for site in FUNCTIONS
    ]
    log = name_sites(run.log(), FUNCTIONS if named else {})
    for row in log.tables["name"]:
        row["family"] = SAMPLE if row["text"] == "cputime" else row["family"]
    return log


class RunsCase(ToolCase):
    def write(self, *logs):
        self.names = list("abcdefghijklmnop"[: len(logs)])
        for name, log in zip(self.names, logs):
            (self.directory / name).write_bytes(log.to_bytes())


class FunctionsInDiff(RunsCase):
    def changes(self, *logs):
        self.write(*logs)
        self.found = json.loads(self.start("diff", "a", "b", "--json").stdout)
        return [(row["name"], row["change_ns"]) for row in self.found["functions"]]

    def test_own_time_is_compared_and_calls_are_left_to_their_table(self):
        self.assertEqual(
            self.changes(program(2, 400), program(2, 370, serial=300, rare=1)),
            [(SERIAL, 100 * MS), ("solve", -40 * MS), ("rare", 10 * MS), ("main", 0)],
        )
        self.assertEqual(
            self.found["functions"][0]["b"],
            {
                "samples": 30,
                "exclusive_ns": 150 * MS,
                "inclusive_ns": 150 * MS,
                "most_exclusive_ns": 300 * MS,
            },
        )
        text = self.output("diff", "a", "b")
        self.assertRegex(text, r"\+100 ms +\+200.0% +100 ms +300 ms +10 +30 +Mesh::index\n")
        self.assertRegex(text, r" new .* rare\n")
        self.assertIn(SERIAL, self.output("diff", "a", "b", "--all"))

    def test_a_function_is_not_new_for_having_had_no_name(self):
        changes = dict(self.changes(program(2, 400, named=False), program(2, 400)))
        self.assertEqual(changes, dict.fromkeys(["(app)", "solve", SERIAL, "main"]))

    def test_a_log_with_no_samples(self):
        self.assertEqual(self.changes(program(2, 400, sampled=False), program(2, 400)), [])
        self.assertIn("only B has samples", self.output("diff", "a", "b"))


class Scaling(RunsCase):
    def scale(self, *logs, options=()):
        self.write(*logs)
        found = json.loads(self.output("scaling", *self.names, "--json", *options))
        self.runs, self.parts = found["runs"], {row["name"]: row for row in found["parts"]}
        self.stopping = [(r["name"], r["stops_at"]) for r in found["parts"] if r["stops_at"]]
        return self.output("scaling", *self.names, *options)

    def assert_figures(self, key, wanted):
        found = [{**run, **run["efficiency"]}[key] for run in self.runs]
        self.assertEqual(len(found), len(wanted))
        for figure, right in zip(found, wanted):
            self.assertAlmostEqual(figure, right, msg=key)

    def test_strong(self):
        """Each rank of the largest run solves for 100 ms more than its share."""
        text = self.scale(program(8, 300), program(2, 800), program(4, 400))
        self.assertEqual(
            [(r["file"], r["ranks"]) for r in self.runs], [("b", 2), ("c", 4), ("a", 8)]
        )
        self.assert_figures("speedup", [1, 910 / 510, 910 / 410])
        self.assert_figures("computation_scaling", [1, 1, 1700 / 2500])
        self.assert_figures("parallel", [1700 / 1820, 1700 / 2040, 2500 / 3280])
        self.assert_figures("global", [1700 / 1820, 1700 / 2040, 1700 / 3280])
        self.assert_figures("transfer", [900 / 910, 500 / 510, 400 / 410])
        self.assertEqual(self.stopping, [("(outside MPI)", 8), ("solve", 8), ("MPI_Barrier", 4)])
        self.assertEqual(self.parts["MPI_Barrier"]["ns"], [60 * MS, 85 * MS, 97.5 * MS])
        self.assertEqual(self.parts["MPI_Barrier"]["excess_ns"], 82.5 * MS)
        self.assertRegex(text, r"\na +8 +410 ms +2.22 +4.00 +51.8% +68.0% +76.2% ")
        self.assertEqual(text.count("\nSerialisation and transfer: estimated by a replay.\n"), 1)
        self.assertRegex(text, r"\n +800 ms +400 ms +300 ms +\+100 ms +8 +function +solve\n")

    def test_weak(self):
        self.scale(program(2, 400), program(4, 400, serial=900), options=["--weak"])
        self.assert_figures("speedup", [1, 2 * 510 / 1310])
        self.assert_figures("computation_scaling", [1, 450 / 625])
        self.assert_figures("global", [450 / 510, 450 / 1310])
        self.assertEqual(dict(self.stopping), {"MPI_Barrier": 4, "(outside MPI)": 4, SERIAL: 4})

    def test_a_few_samples_are_no_evidence(self):
        text = self.scale(program(1, 400, 0), program(2, 400, 0, rare=1), options=["--weak"])
        self.assertEqual((self.parts["rare"]["ns"], self.stopping), ([0, 10 * MS], []))
        self.assertIn("Nothing is seen to stop scaling.", text)

    def test_what_a_log_lacks_is_said_and_not_guessed(self):
        dead = program(4, 400)
        dead.tables["rank"][1]["status"] = DIED
        text = self.scale(program(2, 800), dead, program(8, 200, sampled=False))
        self.assertEqual([run["speedup"] is None for run in self.runs], [False, True, False])
        self.assertEqual(self.runs[1]["lacks"][0]["kind"], "unfinished_ranks")
        self.assertEqual(self.parts["solve"]["ns"], [800 * MS, 400 * MS, None])
        self.assertIn("\nb is incomplete: ", text)
        self.assertIn("Functions are not compared", text)
        self.assertIn("b is incomplete", self.output("scaling", *self.names, "-o", "-"))

    def test_the_charts(self):
        logs = program(1, 400), program(2, 200, serial=900), program(4, 100, serial=2000)
        self.scale(*logs, options=["-o", "runs.svg"])
        root = ElementTree.parse(self.directory / "runs.svg").getroot()
        self.assertIn("Mesh::index (sampled)", [*root.itertext()])
        measured = root.find("{*}g[@class='line']")
        one, two, four = (float(point.get("cy")) for point in measured.findall("{*}circle"))
        self.assertAlmostEqual((two - one) / (four - one), (600 / 1110) / (1600 / 2110), delta=0.01)

    def test_many_runs(self):
        text = self.scale(*[program(ranks, 100) for ranks in range(1, 15)])
        self.assertRegex(text, r"\n *1 rank .* 14 ranks +over ideal")

    def test_refusals(self):
        self.assertIn("two logs", self.refusal(2, "scaling", "a.slog"))
        self.assertIn("runs.svg", self.refusal(2, "scaling", "a.slog", "a.slog", "-o", "a.slog"))
        self.assertIn("absent", self.refusal(1, "scaling", "a.slog", "absent"))
