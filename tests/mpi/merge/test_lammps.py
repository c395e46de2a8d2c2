"""Traces LAMMPS as it is installed, and compares the traffic with Open MPI's own count."""

import json
import re
import shutil
import unittest
from pathlib import Path

from cases import mpi_libraries_of
from harness import MPI, PROGRAMS, MpiTestCase, select, traced
from reports import matrix_of, warnings_of

LAMMPS = shutil.which("lmp")
MELT = [LAMMPS, "-in", PROGRAMS / "melt.in", "-log", "none"]


def thermodynamics(output):
    return re.search(r"^ *Step .*?(?=^Loop time)", output, re.DOTALL | re.MULTILINE)[0].splitlines()


@unittest.skipUnless(LAMMPS, "lmp is not installed")
class Melt(MpiTestCase):
    def setUp(self):
        super().setUp()
        ours = mpi_libraries_of(self.build("greet.c", "plain"))[0]
        if MPI.name != "openmpi" or not any(map(Path(ours).samefile, mpi_libraries_of(LAMMPS))):
            self.skipTest("it needs one and the same Open MPI under test and in lmp")

    def run_monitored(self, ranks):
        """Returns the output of an untraced run, and its messages and bytes by pair of ranks."""
        # Level 2 counts the program's messages (E) apart from those inside collectives (I).
        monitoring = {
            "OMPI_MCA_pml": "ob1,monitoring",
            "OMPI_MCA_pml_monitoring_enable": 2,
            "OMPI_MCA_pml_monitoring_enable_output": 3,
            "OMPI_MCA_pml_monitoring_filename": self.directory / "counted",
        }
        output = self.launch(ranks, *MELT, env=monitoring).stdout
        counted = "".join(path.read_text() for path in self.directory.glob("counted.*.prof"))
        lines = re.findall(r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", counted, re.MULTILINE)
        return output, {(int(a), int(b)): (int(count), int(size)) for a, b, size, count in lines}

    def compare(self, ranks, pairs):
        untraced, counted = self.run_monitored(ranks)
        output = self.launch(ranks, *traced(*MELT)).stdout
        self.assertEqual(len(thermodynamics(untraced)), 7)
        self.assertEqual(thermodynamics(output), thermodynamics(untraced))
        rows = self.read_log("lmp.slog")
        self.assertEqual(warnings_of(self, "lmp.slog"), {})
        self.assertEqual(len(counted), pairs)
        self.assertEqual(matrix_of(self, "lmp.slog"), counted)
        analysis = json.loads(self.tool("analyze", "lmp.slog", "--json").stdout)
        self.assertEqual(analysis["iterations"]["count"], 100)
        for (sender, receiver), expected in counted.items():
            messages = select(rows, kind="message", rank=sender, peer=receiver)
            self.assertEqual((len(messages), sum(row.bytes for row in messages)), expected)

    def test_two_ranks(self):
        self.compare(2, pairs=2)

    def test_four_ranks(self):
        self.compare(4, pairs=8)
