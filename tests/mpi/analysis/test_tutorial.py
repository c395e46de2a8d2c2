"""The commands of doc/guide/tutorial.md, as they stand there."""

import json
import os
import re
import shlex

from harness import MPICC, PREFIX, ROOT, MpiTestCase

TUTORIAL = (ROOT / "doc/guide/tutorial.md").read_text()


class Tutorial(MpiTestCase):
    def follow(self):
        """Runs each command, and returns all that they printed."""
        (self.directory / "tools").symlink_to(ROOT / "tools")
        self.environment["PATH"] = f"{PREFIX}/bin:{os.environ['PATH']}"
        self.environment["PKG_CONFIG_PATH"] = f"{PREFIX}/lib/pkgconfig"
        printed = ""
        for command in re.findall(r"^    \$ (.*)", TUTORIAL, re.MULTILINE):
            if job := re.fullmatch(r"mpirun -n (\d+) (.*)", command):
                self.launch(int(job[1]), *shlex.split(job[2]))
            else:
                printed += self.execute("sh", "-c", re.sub("^mpicc", MPICC, command)).stdout
        return printed

    def test_commands_lead_to_the_finding_and_the_fix(self):
        printed = self.follow()
        for words in (
            "1. Ranks wait for the last one at a collective",
            "On ranks 0-2, in MPI_Allreduce at sum_residual (triangle.c:37), region residual",
            "Caused by rank 3, with more work in update",
        ):
            self.assertIn(words, TUTORIAL)
            self.assertIn(words, printed)

        # The fix saves 0.75 s. The margin is for a busy machine.
        runs = json.loads(self.tool("diff", "slow.slog", "fast.slog", "--json").stdout)
        self.assertGreater(runs["a"]["run_ns"] - runs["b"]["run_ns"], 0.25e9)
