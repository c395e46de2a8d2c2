"""Runs of a program whose functions spend a known CPU time, however busy the machine is."""

from harness import MpiTestCase
from reports import report

MS = 1_000_000


class Scaling(MpiTestCase):
    def test_the_function_that_every_rank_repeats_stops_scaling(self):
        program = self.build("amdahl.c")
        for ranks in 1, 3:
            self.launch(ranks, program, env={"MPE_LOGFILE_PREFIX": f"on-{ranks}"})
        done = self.tool("scaling", "on-1.slog", "on-3.slog")
        if "libdw" in done.stderr or "no samples" in done.stdout:
            self.skipTest("names need libdw, and samples libunwind")
        parts = {r["name"]: r for r in report(self, "scaling", "on-1.slog", "on-3.slog")["parts"]}
        changes = {
            r["name"]: r for r in report(self, "diff", "on-1.slog", "on-3.slog")["functions"]
        }
        for name, first, stops_at in ("divided", 600, None), ("repeated", 200, 3):
            self.assertEqual(parts[name]["stops_at"], stops_at)
            self.assertAlmostEqual(parts[name]["ns"][0] / MS, first, delta=60)
            self.assertAlmostEqual(changes[name]["change_ns"] / MS, 200 - first, delta=80)
