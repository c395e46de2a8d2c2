"""The OTF2 export, read back with otf2-print."""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from exports import Otf2, field
from logs import Log, example, record
from tangles import ExportCase, ring

ROOT = Path(__file__).resolve().parents[3]
COLLECTIVE, ONE_SIDED, IO, REGION = 8, 11, 12, 15
INTERCOMM, WINDOW, FILE = 1, 2, 3
HAS_OTF2 = shutil.which("otf2-config") and shutil.which("otf2-print")


def comm(number, first_group, second_group=(), kind=0, name=""):
    groups = {"ranges": [*first_group, *second_group], "first_group_ranges": len(first_group)}
    return {"id": number, "kind": kind, "name": name, **groups}


def log_of(records, comms, family=None):
    log = Log(records, ranks=4)
    log.tables["comm"] += comms
    for row in log.tables["name"] if family else []:
        row["family"] = family
    return log


def message(sender, receiver, start_ns, **more):
    more = {"peer": receiver, "tag": 0, "bytes": 4, "posted_ns": start_ns, **more}
    return record("message", "MPI_Send", sender, start_ns, start_ns + 5, **more)


def limited(kind, most):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, most))}


@unittest.skipUnless(HAS_OTF2, "OTF2 is not installed")
class Otf2Case(ExportCase):
    def read_back(self, *filters, ranks=range(4), remark=""):
        self.assertRegex(self.export("a.otf2", *filters), rf"\A{remark}\Z")
        archive = Otf2(self.directory / "a.otf2")
        archive.assert_holds(self, self.records(*filters), ranks)
        return archive

    def story(self, *filters, **options):
        events = self.read_back(*filters, **options).events
        return [(e.type, e.ns) for e in events if e.type not in ("ENTER", "LEAVE")], events


class Records(Otf2Case):
    def test_every_record_comes_back(self):
        remark = r"(mpelog: otf2 cannot hold: messages to or from other jobs \(\d+\)\n)?"
        for filters, ranks in self.tangles(range(5)):
            self.read_back(*filters, ranks=ranks, remark=remark)

    def test_a_message_lies_within_its_calls(self):
        events = self.read_back("--until=350ns").events
        self.assertEqual(
            [[e.type for e in events if e.rank == rank] for rank in range(2)],
            [["ENTER", "ENTER", "MPI_SEND", "LEAVE", "LEAVE"], ["ENTER", "MPI_RECV", "LEAVE"]],
        )

    def test_requests(self):
        calls = [("Isend", 0, 10), ("Wait", 0, 30), ("Irecv", 1, 5), ("Wait", 1, 13)]
        records = [record("state", f"MPI_{name}", rank, ns, ns + 2) for name, rank, ns in calls]
        self.save(Log([*records, message(0, 1, 10, comm=0, posted_ns=5, completed_ns=32)]))
        events = self.read_back().events
        self.assertEqual(
            [[e.type for e in events if e.rank == rank] for rank in range(2)],
            [
                ["ENTER", "MPI_ISEND", "LEAVE", "ENTER", "MPI_ISEND_COMPLETE", "LEAVE"],
                ["ENTER", "MPI_IRECV_REQUEST", "LEAVE", "ENTER", "MPI_IRECV", "LEAVE"],
            ],
        )

    def test_peers_are_world_ranks_on_a_communicator_in_which_that_is_right(self):
        comms = [
            comm(1, [(3, -2, 2)], name="odd"),
            comm(2, [(2, 1, 1)], [(3, 1, 1), (0, 1, 2)], INTERCOMM),
            comm(3, [(-3, 0, 2), (1, 1, 2)], name="merged"),
            comm(4, [], name="lost"),
            comm(5, [(0, 1, 2)], name="first"),
        ]
        pairs = [(3, 1, 1), (2, 1, 2), (0, 2, 2), (1, 2, 3), (1, 3, 4), (0, 1, 5)]
        records = [message(a, b, 10 * at, comm=c) for at, (a, b, c) in enumerate(pairs)]
        self.save(log_of([*records, message(0, 3, 90)], comms))
        archive = self.read_back()
        self.assertEqual(
            [
                (field(e.text, "Receiver"), field(e.text, "Communicator"))
                for e in archive.of_type("MPI_SEND")
            ],
            [
                (1, "odd, by world rank"),
                (1, "comm 2, by world rank"),
                (2, "comm 2, by world rank"),
                (2, "merged, by world rank"),
                (3, "no communicator"),
                (1, "first"),
                (3, "no communicator"),
            ],
        )
        self.assertEqual(list(archive.definitions["INTER_COMM"]), [2])

    def test_collectives(self):
        def call(name, rank, ns, kind="state", **more):
            end_ns = ns + 2 * (kind == "state")
            return record(kind, f"MPI_{name}", rank, ns, end_ns, **{"comm": 1, "bytes": 8, **more})

        records = [
            call("Bcast", 1, 0, peer=1),
            call("Bcast_c", 3, 10, peer=1),
            call("Iallreduce", 1, 20, completed_ns=25),
            call("Gatherv_init", 1, 30, peer=3),
            call("Gatherv_init", 1, 35, "event", peer=3, completed_ns=39),
            call("Gather", 2, 40, peer=2, comm=2),
            call("Gather", 0, 50, peer=-2, comm=2, bytes=0),
            call("Gather", 3, 60, peer=2, comm=2),
            call("Barrier", 1, 70, flags=["failed"]),
            call("Neighbor_alltoall", 1, 80),
        ]
        comms = [comm(1, [(3, -2, 2)]), comm(2, [(0, 2, 2)], [(3, 1, 1)], INTERCOMM)]
        self.save(log_of(records, comms, COLLECTIVE))
        archive = self.read_back(remark=r".*: operations of neighbourhood collectives \(1\)\n")
        starts = archive.of_type("MPI_COLLECTIVE_BEGIN", "NON_BLOCKING_COLLECTIVE_REQUEST")
        self.assertEqual([event.ns for event in starts], [0, 10, 20, 35, 40, 50, 60])
        ends = archive.of_type("MPI_COLLECTIVE_END", "NON_BLOCKING_COLLECTIVE_COMPLETE")
        keys = "Operation", "Root", "Sent", "Received"
        self.assertEqual(
            [(event.ns, *(field(event.text, key) for key in keys)) for event in ends],
            [
                (2, "BCAST", 1, 16, 8),
                (12, "BCAST", 1, 0, 8),
                (25, "ALLREDUCE", "NONE", 16, 16),
                (39, "GATHERV", 0, 8, 0),
                (42, "GATHER", "SELF", 0, 8),
                (52, "GATHER", "THIS_GROUP", 0, 0),
                (62, "GATHER", 1, 8, 0),
            ],
        )

    def test_a_collective_under_its_name_from_mpe1(self):
        records = [record("state", "REDUCE_SCATTER", 0, 0, 2, comm=0, bytes=8, value=2)]
        self.save(log_of(records, [], COLLECTIVE))
        [end] = self.read_back().of_type("MPI_COLLECTIVE_END")
        self.assertEqual(field(end.text, "Operation"), "REDUCE_SCATTER")

    def test_what_a_log_lacks_of_a_collective_is_counted(self):
        records = [
            record("state", "MPI_Allgatherv", 0, 0, 2, comm=0, bytes=0),
            record("state", "MPI_Allgatherv", 1, 10, 12, comm=0, bytes=8),
            record("state", "MPI_Bcast", 0, 20, 22, comm=0),
        ]
        self.save(log_of(records, [], COLLECTIVE))
        archive = self.read_back(remark=r".*this log lacks \(2\), .* unknown root \(1\)\n")
        ends = [event.text for event in archive.of_type("MPI_COLLECTIVE_END")]
        self.assertEqual([field(text, "Received") for text in ends], [1, 32])

    def test_polls_that_were_folded_side_by_side_follow_each_other(self):
        def polls(name, start_ns, end_ns, inside_ns, depth=0):
            more = {"calls": 50, "inside_ns": inside_ns, "depth": depth}
            return record("state", f"MPI_{name}", 0, start_ns, end_ns, **more)

        records = [
            polls("Iprobe", 100, 890, 296),
            polls("Test", 110, 900, 96, 1),
            polls("Test", 1000, 1900, 96),
            polls("Iprobe", 1010, 1890, 96, 1),
            polls("Testany", 1020, 1880, 96, 2),
            polls("Test", 2000, 2100, 10),
        ]
        self.save(Log(records, end_ns=3000))
        self.assertEqual(self.export("a.otf2"), "")
        events = Otf2(self.directory / "a.otf2").events
        self.assertEqual({event.location for event in events}, {0})
        self.assertEqual([event.type for event in events], ["ENTER", "LEAVE"] * 6)
        self.assertEqual(
            [(field(a.text, "Region"), a.ns, b.ns) for a, b in zip(events[::2], events[1::2])],
            [
                ("MPI_Iprobe", 100, 700),
                ("MPI_Test", 700, 900),
                ("MPI_Test", 1000, 1300),
                ("MPI_Iprobe", 1300, 1600),
                ("MPI_Testany", 1600, 1900),
                ("MPI_Test", 2000, 2100),
            ],
        )

    def test_one_sided_calls(self):
        def call(name, ns, **more):
            return record("state", f"MPI_{name}", 3, ns, ns + 2, comm=1, **more)

        records = [
            call("Win_fence", 0),
            call("Put", 10, peer=1, bytes=8),
            call("Rget", 20, peer=3, bytes=16, completed_ns=25),
            call("Compare_and_swap", 30, peer=1, bytes=4),
            call("Put", 40, peer=-2, bytes=8),
        ]
        self.save(log_of(records, [comm(1, [(3, -2, 2)], kind=WINDOW)], ONE_SIDED))
        story, events = self.story()
        self.assertEqual(
            story,
            [
                ("RMA_COLLECTIVE_BEGIN", 0),
                ("RMA_COLLECTIVE_END", 2),
                ("RMA_PUT", 10),
                ("RMA_OP_COMPLETE_BLOCKING", 12),
                ("RMA_GET", 20),
                ("RMA_OP_COMPLETE_NON_BLOCKING", 25),
                ("RMA_ATOMIC", 30),
                ("RMA_OP_COMPLETE_BLOCKING", 32),
            ],
        )
        moves = [e.text for e in events if e.type in ("RMA_PUT", "RMA_GET")]
        self.assertEqual(
            [(field(t, "Remote"), field(t, "Bytes")) for t in moves], [(1, 8), (0, 16)]
        )

    def test_file_calls(self):
        records = [
            record("state", "MPI_File_open", 0, 0, 2, comm=1),
            record("state", "MPI_File_write_at_all", 0, 10, 12, comm=1, bytes=80),
            record("state", "MPI_File_iread", 0, 20, 22, comm=1, bytes=9, completed_ns=30),
        ]
        self.save(log_of(records, [comm(1, [(0, 1, 4)], kind=FILE, name="data")], IO))
        story, events = self.story()
        steps = [("BEGIN", 10), ("COMPLETE", 12), ("BEGIN", 20), ("ISSUED", 22), ("COMPLETE", 30)]
        self.assertEqual(story, [(f"IO_OPERATION_{step}", ns) for step, ns in steps])
        write, read = (e.text for e in events if e.type == "IO_OPERATION_BEGIN")
        self.assertRegex(write, '"data".* WRITE, .*COLLECTIVE.* Request: 80,')
        self.assertRegex(read, '"data".* READ, .*NON_BLOCKING.* Request: 9,')

    def test_definitions(self):
        log = example()
        log.tables["property"].append({"key": "started", "value": "2024-02-29T12:00:00Z"})
        log.tables["rank"][1]["host"] = "other"
        log.tables["name"][log.names.index("solve")]["family"] = REGION
        self.save(log)
        archive = self.read_back()
        self.assertRegex(archive.definitions["REGION"][0], '"solve".* CODE, Paradigm: USER')
        self.assertRegex(archive.clock, "Seconds: 1000000000, .* 100, Length: 901, Date: 2024-0")
        groups = archive.definitions["LOCATION_GROUP"].values()
        self.assertEqual([field(text, "Parent") for text in groups], ["node::node", "node::other"])
        self.assertEqual(
            field(archive.definitions["METRIC_MEMBER"][0], "Mode"), "ACCUMULATED_START"
        )

    def test_losses_are_counted_in_one_line(self):
        outside = {"flags": ["unmatched"], "tag": 0, "bytes": 1}
        records = [
            record("event", "e", 0, 1, text="a\udcffb"),
            record("event", "e", 0, 2, text="é" * 400000),
            record("message", "MPI_Send", 0, 3, peer=-3, completed_ns=4, **outside),
            record("message", "MPI_Send", -3, 5, peer=0, posted_ns=4, **outside),
        ]
        self.save(Log(records))
        self.assertEqual(
            self.export("a.otf2"),
            "mpelog: otf2 cannot hold: texts that are not UTF-8 (1), the ends of texts past "
            "64 KiB (1), messages to or from other jobs (2)\n",
        )
        events = Otf2(self.directory / "a.otf2").events
        self.assertEqual([event.details["text"] for event in events], ["a\ufffdb", "é" * 32767])

    def test_more_than_a_buffer_of_events_and_of_texts(self):
        texts = [f"{at % 6000:060}" for at in range(12000)]
        records = [record("state", "s", 0, at, text=t, bytes=2**60) for at, t in enumerate(texts)]
        self.save(Log(records, end_ns=12000))
        self.read_back()
        self.assertGreater((self.directory / "a/0.evt").stat().st_size, 256 << 10)
        self.assertGreater((self.directory / "a.def").stat().st_size, 256 << 10)

    def test_4096_ranks_need_few_open_files(self):
        self.save(ring(4096))
        self.assertEqual(self.export("a.otf2", **limited(resource.RLIMIT_NOFILE, 12)), "")
        last = Otf2.show("--location=4095", self.directory / "a.otf2")
        self.assertRegex(last, r"MPI_SEND .* Receiver: 0 .*\n.*MPI_RECV .* Sender: 4094 ")


class Files(Otf2Case):
    ARCHIVE = ["a", "a.def", "a.otf2", "a.slog"]

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.directory.rglob("*")}

    def test_an_earlier_archive_is_replaced_whole(self):
        self.read_back()
        self.read_back("--ranks=0", ranks=[0])
        self.assertEqual(self.files(), self.ARCHIVE)
        self.assertEqual(len(list((self.directory / "a").iterdir())), 4)

    def test_a_private_archive_stays_private(self):
        self.export("a.otf2", "--ranks=0")
        parts = [self.directory / name for name in self.ARCHIVE[:3]]
        for path in [*parts, *parts[0].iterdir()]:
            path.chmod(0o700 if path.is_dir() else 0o600)
        self.export("a.otf2", umask=0o022)
        modes = {path.stat().st_mode & 0o777 for path in [*parts[1:], *parts[0].iterdir()]}
        self.assertEqual((parts[0].stat().st_mode & 0o777, modes), (0o700, {0o600}))

    def test_a_failure_leaves_the_earlier_archive(self):
        self.export("a.otf2")
        many = [record("event", "e", 0, at, value=2**60) for at in range(1000)]
        damaged = bytearray(example().to_bytes())
        damaged[90] ^= 4
        # Each takes 64 KiB in the archive, and the library writes 4 MiB at a time.
        texts = [record("event", "e", 0, at, text="\udcff" * 21845) for at in range(70)]
        # The library is left as it is after a failure, with what it has allocated.
        environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
        for data, most, cause in [
            *[(Log(texts[:count]).to_bytes(), 3 << 20, "large") for count in (48, 50, 70)],
            (example().to_bytes(), 10, "large"),
            (example().to_bytes(), 500, "large"),
            (Log(many).to_bytes(), 5000, "large"),
            (damaged, 1 << 20, "the frame at byte 16"),
        ]:
            (self.directory / "a.slog").write_bytes(data)
            before = self.contents()
            for output in "a.otf2", "folder":
                command = "convert", "a.slog", "--to=otf2", "-o", output
                line = self.refusal(
                    1, *command, env=environment, **limited(resource.RLIMIT_FSIZE, most)
                )
                self.assertIn(cause, line)
                self.assertEqual(self.contents(), before)

    def test_an_interruption_leaves_the_earlier_archive(self):
        self.export("a.otf2")
        log = example()
        log.tables["run"][0]["ranks"] = 3000000
        self.save(log)
        before = self.contents()
        command = [self.tool, "convert", "a.slog", "-o", "a.otf2"]
        no_core = limited(resource.RLIMIT_CORE, 0)
        for number in signal.SIGTERM, signal.SIGQUIT:
            # A shell starts its background jobs with SIGQUIT ignored.
            launch = ["env", "--default-signal=QUIT", *command]
            with subprocess.Popen(launch, cwd=self.directory, **no_core) as process:
                while self.files() == self.ARCHIVE and process.poll() is None:
                    os.sched_yield()
                process.send_signal(number)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(60)
                process.kill()
            self.assertEqual(process.returncode, -number)
            self.assertEqual(self.contents(), before)

    def test_what_is_no_archive_is_never_replaced(self):
        (self.directory / "sources").mkdir()
        for name in "program", "image.def", "sources/main.c", "sources.otf2":
            (self.directory / name).write_text("precious")
        before = self.contents()
        for stem in "program", "image", "sources":
            line = self.refusal(1, "convert", "a.slog", "-o", f"{stem}.otf2")
            self.assertIn(f"-o {stem}-trace.otf2", line)
        for output in "program", "no/a.otf2", ".otf2", "..otf2":
            self.refusal(1, "convert", "a.slog", "--to=otf2", "-o", output)
        self.assertEqual(self.contents(), before)

    def test_a_name_with_no_ending_is_a_directory(self):
        for _ in range(2):
            self.export("out", "--to=otf2")
            Otf2(self.directory / "out/traces.otf2").assert_holds(self, self.records(), range(2))
        self.assertIn("-o NAME.otf2", self.refusal(2, "convert", "a.slog", "--to=otf2"))
