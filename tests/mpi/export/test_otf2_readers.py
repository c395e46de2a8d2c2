"""What Scalasca and ViTE need of an OTF2 archive."""

import re
import shutil
import unittest
from collections import defaultdict

from exports import Otf2, field
from harness import MpiTestCase, select

# Sent and received by world ranks 0, 1 and 2 for the arguments in collectives.c, by the rules of
# Score-P 8. Within a group the root is rank 2, which comes first there.
WITHIN_A_GROUP = {
    "BCAST": [(0, 20), (0, 20), (60, 20)],
    "REDUCE": [(24, 0), (24, 0), (24, 72)],
    "GATHER": [(8, 0), (8, 0), (8, 24)],
    "GATHERV": [(12, 0), (8, 0), (4, 24)],
    "SCATTER": [(0, 8), (0, 8), (24, 8)],
    "SCATTERV": [(0, 12), (0, 8), (24, 4)],
    "BARRIER": [(0, 0)] * 3,
    "ALLREDUCE": [(96, 96)] * 3,
    "SCAN": [(40, 120), (80, 80), (120, 40)],
    "EXSCAN": [(0, 96), (48, 48), (96, 0)],
    "ALLGATHER": [(36, 36)] * 3,
    "ALLGATHERV": [(36, 24), (24, 24), (12, 24)],
    "ALLTOALL": [(24, 24)] * 3,
    "ALLTOALLV": [(48, 48), (36, 36), (24, 24)],
    "ALLTOALLW": [(48, 48), (54, 54), (24, 24)],
    "REDUCE_SCATTER": [(48, 72), (48, 48), (48, 24)],
    "REDUCE_SCATTER_BLOCK": [(72, 72)] * 3,
}
# Ranks 0 and 1 face rank 2, and the root is rank 1.
BETWEEN_GROUPS = {
    "BCAST": [(0, 0), (20, 0), (0, 20)],
    "REDUCE": [(0, 0), (0, 24), (24, 0)],
    "GATHER": [(0, 0), (0, 8), (8, 0)],
    "GATHERV": [(0, 0), (0, 28), (28, 0)],
    "SCATTER": [(0, 0), (8, 0), (0, 8)],
    "SCATTERV": [(0, 0), (28, 0), (0, 28)],
    "BARRIER": [(0, 0)] * 3,
    "ALLREDUCE": [(32, 32), (32, 32), (64, 64)],
    "ALLGATHER": [(12, 20), (12, 20), (40, 24)],
    "ALLTOALL": [(8, 8), (8, 8), (16, 16)],
    "ALLTOALLV": [(4, 4), (8, 8), (12, 12)],
    "REDUCE_SCATTER": [(32, 8), (32, 24), (32, 64)],
}


@unittest.skipUnless(shutil.which("otf2-config") and shutil.which("otf2-print"), "OTF2 is absent")
class Readers(MpiTestCase):
    def export(self, ranks, source):
        self.launch(ranks, self.build(source))
        self.said = self.tool("convert", self.logs()[0], "-o", "run.otf2").stderr
        return Otf2(self.directory / "run.otf2")

    @staticmethod
    def volumes(archive):
        """For each communicator and operation, each rank's bytes. All calls must agree."""
        found = defaultdict(lambda: defaultdict(set))
        for event in archive.of_type("MPI_COLLECTIVE_END", "NON_BLOCKING_COLLECTIVE_COMPLETE"):
            comm, operation = field(event.text, "Communicator"), field(event.text, "Operation")
            found[comm][operation].add(
                (event.rank, field(event.text, "Sent"), field(event.text, "Received"))
            )
        return [
            {name: [each[1:] for each in sorted(rows)] for name, rows in operations.items()}
            for operations in found.values()
        ]

    def test_every_collective_in_every_form_has_the_bytes_that_score_p_gives(self):
        archive = self.export(3, "collectives.c")
        self.assertEqual(self.volumes(archive), [WITHIN_A_GROUP, BETWEEN_GROUPS])
        self.assertNotIn("bytes", self.said)

    def test_ranks_that_get_other_amounts_than_they_give(self):
        uneven = [(24, 0), (24, 16), (24, 32), (24, 48)]
        wanted = {
            "BARRIER": [(0, 0)] * 4,
            "ALLTOALLV": uneven,
            "ALLTOALLW": uneven,
            "ALLGATHERV": [(0, 24), (16, 24), (32, 24), (48, 24)],
            "GATHERV": [(0, 24), (4, 0), (8, 0), (12, 0)],
        }
        self.assertEqual(self.volumes(self.export(4, "uneven_exchange.c")), [wanted])
        self.assertEqual([row.peer for row in select(self.read_log(), name="MPI_Gatherv")], [0] * 4)

    def test_polls_in_turn_leave_a_rank_one_location(self):
        archive = self.export(4, "uneven_exchange.c")
        self.assertEqual(len(archive.definitions["LOCATION"]), 4)
        for name in ("MPI_Iprobe", "MPI_Test"):
            visits = [e for e in archive.of_type("ENTER") if field(e.text, "Region") == name]
            self.assertEqual(sum(visit.details.get("calls", 1) for visit in visits), 3000)

    @unittest.skipUnless(shutil.which("vite"), "ViTE is not installed")
    def test_vite_draws_each_message_between_its_ranks(self):
        self.export(4, "uneven_exchange.c")
        settings = {"QT_QPA_PLATFORM": "offscreen", "HOME": self.directory}
        self.execute("vite", "run.otf2", "-e", "run.svg", env=settings, timeout=60)
        picture = (self.directory / "run.svg").read_text()
        rows = re.findall(r'<text x="[^"]*" y="([^"]*)"[^>]*>MPI Rank (\d)', picture)
        rank_at = {y: int(rank) for y, rank in rows}
        arrows = re.findall(r'<line x1="[^"]*" y1="([^"]*)" x2="[^"]*" y2="([^"]*)"', picture)
        self.assertEqual(
            sorted((rank_at[start], rank_at[end]) for start, end in arrows),
            [(0, 2), (1, 0), (1, 3), (3, 2)],
        )
