"""The exports of real runs, read back as their viewers do."""

import json
import re
import shutil
from collections import defaultdict

from exports import (
    Otf2,
    Perfetto,
    assert_same,
    field,
    of_kind,
    receiver_of,
    sender_of,
)
from harness import PREFIX, MpiTestCase, traced


def comm_of(event):
    return re.search(r'Communicator: ".*" <(\d+)>', event.text)[1]


def arrows_by_mpi_order(archive):
    """Pairs as a reader of OTF2 must: the n-th send of a channel with its n-th posted receive."""
    sends, receives = defaultdict(list), defaultdict(list)
    for event, peer, (tag, _), _ in archive.message_ends(
        "MPI_ISEND_COMPLETE", "MPI_SEND", "MPI_ISEND"
    ):
        sends[comm_of(event), event.rank, peer, tag].append(event)
    for event, peer, (tag, _), posted_ns in archive.message_ends(
        "MPI_IRECV_REQUEST", "MPI_RECV", "MPI_IRECV"
    ):
        channel = comm_of(event), peer, event.rank, tag
        receives[channel].append((posted_ns or event.ns, event))
    for channel, events in sends.items():
        posted = sorted(receives[channel], key=lambda pair: pair[0])
        yield from ((send[1:4], posted[at][1][1:4]) for at, send in enumerate(events))


class RealRuns(MpiTestCase):
    def records(self, log, *filters):
        text = self.tool("convert", log, "--to=jsonl", *filters).stdout
        return [json.loads(line) for line in text.splitlines()]

    def check(self, ranks, *command):
        """Returns the records, and the OTF2 archive."""
        self.launch(ranks, *command)
        (log,) = self.logs()
        records = self.records(log)
        trace = Perfetto(self.tool("convert", log, "--to=perfetto").stdout)
        trace.assert_holds(self, records, range(ranks))
        middle = records[len(records) // 2]["start_ns"]
        filters = f"--from={middle}ns", "--ranks=1"
        self.tool("convert", log, "-o", "cut.slog", *filters)
        self.tool("check", "cut.slog")
        found, wanted = self.records("cut.slog"), self.records(log, *filters)
        assert_same(
            self, *([json.dumps({**r, "depth": 0}) for r in each] for each in (found, wanted))
        )
        if not (shutil.which("otf2-config") and shutil.which("otf2-print")):
            self.skipTest("OTF2 is not installed")
        self.tool("convert", log, "-o", "run.otf2")
        archive = Otf2(self.directory / "run.otf2")
        archive.assert_holds(self, records, range(ranks))
        return records, archive

    def test_messages_pair_in_otf2_as_they_did_in_the_run(self):
        records, archive = self.check(3, *traced(self.build("random_traffic.c", "plain"), 7, 40))
        arrows = [(sender_of(m), receiver_of(m)) for m in of_kind(records, "message")]
        self.assertGreater(len(arrows), 400)
        assert_same(self, arrows_by_mpi_order(archive), arrows)

    def test_each_collective_has_its_operation(self):
        records, archive = self.check(3, self.build("collectives.c"))
        wanted = [
            (r["rank"], r.get("completed_ns", r["end_ns"]), r["name"].upper())
            for r in records
            if r["family"] == "collective"
            and "eighbor" not in r["name"]
            and (r["kind"] == "event") == ("_init" in r["name"])
        ]
        ends = archive.of_type("MPI_COLLECTIVE_END", "NON_BLOCKING_COLLECTIVE_COMPLETE")
        self.assertGreater(len(ends), 200)
        self.assertEqual(len(ends), len(wanted))
        found = {(event.rank, event.ns): event.text for event in ends}
        for rank, ns, name in wanted:
            text = found[rank, ns]
            self.assertRegex(name, f"^MPI_I?{field(text, 'Operation')}(_INIT)?(_C)?$")

    def test_each_transfer_begins_and_completes(self):
        records, archive = self.check(2, self.build("transfers.c"))
        for family, types in [
            ("one-sided", ["RMA_PUT", "RMA_GET", "RMA_ATOMIC"]),
            ("io", ["IO_OPERATION_BEGIN"]),
        ]:
            moves = [r for r in records if r["family"] == family and "bytes" in r]
            wanted = [sender_of(r) for r in moves if r.get("peer") != -2]
            self.assertTrue(wanted)
            assert_same(self, [event[1:4] for event in archive.of_type(*types)], wanted)
            ends = [
                e for e in archive.events if e.type[:3] == types[0][:3] and "COMPLETE" in e.type
            ]
            self.assertEqual(len(ends), len(wanted))

    def test_only_the_tool_links_otf2(self):
        sign = re.compile(rb"libotf2\.|libopen-trace|-lotf2|-lopen-trace|OTF2_[A-Z]")
        files = [*PREFIX.glob("bin/mpelog-*"), *PREFIX.glob("lib/**/*")]
        self.assertIn(PREFIX / "lib/libmpelog.so", files)
        self.assertEqual([f for f in files if f.is_file() and sign.search(f.read_bytes())], [])
