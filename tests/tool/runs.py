"""Runs whose every time is known: written call by call, or simulated from a program."""

import json
import random
from collections import Counter

from logs import KINDS, Log, ToolCase, record

TRACER, ENVIRONMENT, RECEIVE, WAIT, TEST, COLLECTIVE, ONE_SIDED, IO = 1, 2, 4, 5, 6, 8, 11, 12
COMMUNICATOR, ATTRIBUTE = 9, 16
DIED, RUNNING = 1, 2
MS = 10**6
END = 10_000 * MS
FAMILIES = {
    ENVIRONMENT: "Init Finalize Abort",
    RECEIVE: "Recv Irecv Probe Mprobe Mrecv",
    WAIT: "Wait Waitall Waitany",
    TEST: "Test Iprobe",
    COLLECTIVE: "Barrier Ibarrier Allreduce Allreduce_init Bcast Bcast_c Ibcast Reduce Scan "
    "Alltoallv Gatherv Neighbor_alltoall Neighbor_alltoall_init Neighbor_allgather_init",
    COMMUNICATOR: "Comm_split Intercomm_create",
    ONE_SIDED: "Win_fence Win_wait",
    IO: "File_write_all File_write File_set_atomicity File_seek_shared File_set_info",
}
FAMILY_OF = {f"MPI_{call}": family for family in FAMILIES for call in FAMILIES[family].split()}
FAMILY_OF.update({"mpelog flush": TRACER, "loop": ATTRIBUTE, "iteration": ATTRIBUTE})


class LongLog(Log):
    """Its totals are plain sums, so that times may be large."""

    def totals(self):
        return [
            {
                "rank": r["rank"],
                "kind": KINDS.index(r["kind"]),
                "name": self.names.index(r["name"]),
                "calls": r["calls"],
                "inclusive_ns": r["end_ns"] - r["start_ns"],
            }
            for r in self.records
        ]


class Run:
    """Each rank leaves MPI_Init at 0, and enters MPI_Finalize at its time in `ends`, if any."""

    def __init__(self, *ends):
        self.ends, self.records, self.comms, self.ranks = list(ends), [], [], {}
        self.tables = {}

    def state(self, rank, name, start, end, **more):
        self.records.append(record("state", name, rank, start, end, **more))
        return self

    def call(self, rank, name, start, end, **more):
        return self.state(rank, f"MPI_{name}", start, end, depth=1, **more)

    def message(self, sender, receiver, start, posted, end, name="MPI_Send", **more):
        fields = {"peer": receiver, "tag": 0, "comm": 0, "bytes": 8, "posted_ns": posted, **more}
        self.records.append(record("message", name, sender, start, end, **fields))
        return self

    def send(self, sender, receiver, start, posted, end, **more):
        self.call(sender, "Send", start, start + 5)
        return self.message(sender, receiver, start, posted, end, **more)

    def receive(self, sender, receiver, start, posted, end, **more):
        """Both calls of a message."""
        self.call(receiver, "Recv", posted, end)
        return self.send(sender, receiver, start, posted, end, **more)

    def collective(self, name, starts, end, comm=0, **more):
        """`starts` is a list for all ranks, or a dict; `end` is one for all, or like `starts`."""
        for rank, start in starts.items() if isinstance(starts, dict) else enumerate(starts):
            own_end = end if isinstance(end, int) else end[rank]
            self.call(rank, name, start, own_end, **{"comm": comm, "bytes": 8, **more})
        return self

    def comm(self, *groups):
        ranges = [(rank, 1, 1) for group in groups for rank in group]
        row = {"kind": len(groups) - 1, "first_group_ranges": len(groups[0]), "ranges": ranges}
        self.comms.append({"id": len(self.comms) + 1, **row})
        return len(self.comms)

    def log(self):
        last = max(
            r["end_ns"]
            for r in [*self.records, {"end_ns": max(filter(None, self.ends), default=0)}]
        )
        bounds = [record("state", "MPI_Init", rank, -50, 0) for rank in range(len(self.ends))]
        bounds += [
            record("state", "MPI_Finalize", rank, end, last + 9)
            for rank, end in enumerate(self.ends)
            if end
        ]
        log = LongLog(self.records + bounds, len(self.ends), last + 9, FAMILY_OF)
        log.tables["comm"] += self.comms
        log.tables.update(self.tables)
        for row in log.tables["rank"]:
            row.update(self.ranks.get(row["rank"], {}))
        return log


class Ending(Run):
    """No rank finishes, and the log ends at END."""

    def __init__(self, ranks, status=DIED):
        super().__init__(*[None] * ranks)
        self.ranks = {rank: {"status": status} for rank in range(ranks)}
        self.tables["pending"] = []

    def enter(self, rank, name, start, **more):
        return self.call(rank, name, start, END, flags=["open"], **more)

    def await_message(self, rank, sender, start):
        self.tables["pending"].append({"rank": rank, "peer": sender, "start_ns": start})
        return self.enter(rank, "Recv", start, peer=sender, tag=0, comm=0)

    def log(self):
        log = super().log()
        log.tables["run"][0]["end_ns"] = END
        for row in log.tables["thread"]:
            row.update(is_alive=1, end_ns=END)
        for row in self.tables["pending"]:
            row["name"] = log.names.index("MPI_Recv")
        return log


def random_program(seed, ranks=6, steps=120):
    """Steps in an order in which they can happen."""
    draw, program = random.Random(seed), []
    groups = [list(range(ranks)), list(range(0, ranks, 2)), draw.sample(range(ranks), 3)]
    for _ in range(steps):
        for rank in draw.sample(range(ranks), 5):
            program.append(("work", rank, draw.choice("abc"), 4 * draw.randrange(1, 200)))
        receiver, *senders = draw.sample(range(ranks), draw.choice([2, 2, 3, 4]))
        comm, name = draw.randrange(3), draw.choice(["Allreduce", "Bcast", "Reduce", "Scan"])
        collective = ("collective", name, comm, groups[comm], draw.choice(groups[comm]))
        program.append(collective if draw.random() < 0.3 else ("gather", receiver, senders))
    return groups, program


class Simulation:
    """A call ends `cost` after the last call that it needs has begun. Each rank carries the whole
    history of the longest path that leads to it."""

    def __init__(self, groups, program, cost=7, factor=lambda rank, region: 1):
        ranks = len(groups[0])
        self.cost, self.run, self.waits = cost, Run(), Counter()
        self.now, self.useful = [0] * ranks, [0] * ranks
        self.paths, self.has_ties = [Counter() for _ in range(ranks)], False
        for group in groups[1:]:
            self.run.comm(group)
        for kind, *details in program:
            if kind == "work":
                rank, region, ns = details
                self.work(rank, region, int(ns * factor(rank, region)))
            else:
                getattr(self, kind)(*details)
        for rank in range(ranks):
            self.spend(rank, None, None, int(4 * factor(rank, None)))
        self.run.ends = list(self.now)
        last = self.now.index(max(self.now))
        self.has_ties |= self.now.count(max(self.now)) > 1
        self.path = self.paths[last]
        for rank in range(ranks):
            self.waits["wait_at_finalize", rank, last] += max(self.now) - self.now[rank]

    def spend(self, rank, region, call, ns):
        self.now[rank] += ns
        self.useful[rank] += 0 if call else ns
        self.paths[rank] = self.paths[rank] + Counter({(rank, region, call): ns})

    def work(self, rank, region, ns):
        self.run.state(rank, region, self.now[rank], self.now[rank] + ns)
        self.spend(rank, region, None, ns)

    def point(self, rank):
        return self.now[rank], rank, self.paths[rank]

    def call(self, rank, name, pattern=None, needed=(), **more):
        start = self.now[rank]
        at, cause, path = max(needed, key=lambda point: point[0], default=(0, 0, None))
        if at > start:
            self.has_ties |= [point[0] for point in needed].count(at) > 1
            self.waits[pattern, rank, cause] += at - start
            self.now[rank], self.paths[rank] = at, path
        self.spend(rank, None, f"MPI_{name}", self.cost)
        self.run.call(rank, name, start, self.now[rank], **more)

    def gather(self, receiver, senders):
        sent, posted = [self.point(sender) for sender in senders], self.now[receiver]
        for sender in senders:
            self.call(sender, "Bsend")
        self.call(receiver, "Waitall" if len(senders) > 1 else "Recv", "late_sender", sent)
        for start, sender, _ in sent:
            self.run.message(sender, receiver, start, posted, self.now[receiver], "MPI_Bsend")

    def collective(self, name, comm, members, root):
        points = [self.point(rank) for rank in members]
        for place, rank in enumerate(members):
            pattern, needed = {
                "Allreduce": ("wait_at_collective", points),
                "Scan": ("wait_at_collective", points[:place]),
                "Bcast": ("late_broadcast", [points[members.index(root)]]),
                "Reduce": ("early_reduce", points if rank == root else []),
            }[name]
            rooted = {"peer": root} if name in ("Bcast", "Reduce") else {}
            self.call(rank, name, pattern, needed, comm=comm, bytes=8, **rooted)


def by(rows, key):
    return {row[key]: row["ns"] for row in rows}


class AnalysisCase(ToolCase):
    maxDiff = None

    def analyze(self, run, *options):
        self.save(run.log() if isinstance(run, Run) else run)
        found = json.loads(self.output("analyze", "a.slog", "--json", *options))
        path = found["critical_path"]
        for part in "by_rank", "by_region", "by_call":
            self.assertEqual(sum(row["ns"] for row in path[part]), path["ns"], part)
        self.assertEqual(
            sum(row["ns"] for row in found["root_causes"]),
            sum(row["ns"] for row in found["waits"] if row["pattern"] != "wrong_order"),
        )
        return found

    def waits(self, run, *options):
        rows = self.analyze(run, *options)["waits"]
        return {(row["pattern"], row["rank"], row["caused_by"]): row["ns"] for row in rows}
