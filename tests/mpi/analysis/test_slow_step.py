"""A real run with one slow step, whose calls all go through one wrapper."""

import json

from harness import MpiTestCase


class SlowStep(MpiTestCase):
    def test_the_step_and_the_rank(self):
        self.launch(2, self.build("slow_step.c"))
        analysis = json.loads(self.tool("analyze", "slow_step.slog", "--json").stdout)
        self.assertEqual(analysis["iterations"]["count"], 16)
        (found,) = [one for one in analysis["findings"] if one["cause_kind"] == "slow_iteration"]
        self.assertEqual((found["iteration"], found["caused_by"]), (11, [1]))
