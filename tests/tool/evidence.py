"""Runs with call sites, samples and readings, whose every figure is known.

A stack is a text of frames, innermost first: "write@libc.so.6 save:12 main:90". A frame is a
function with its line in solver.c, or with the library that it is in.
"""

import json
from collections import Counter, defaultdict

from logs import COUNTER, SAMPLE, record
from runs import MS, AnalysisCase, Run

COUNTERS = "running_ns waiting_ns minor_faults major_faults read_bytes reads written_bytes writes"


class EvidenceRun(Run):
    """Each rank has a clock, which `spend` and the calls move on. The run ends where they stand.

    `sources` says what the log gets: readings after each step, samples, and call sites."""

    source_file = "solver.c"

    def __init__(self, ranks, sources="usage cputime callsite", period=MS):
        super().__init__(*[None] * ranks)
        self.sources, self.period = sources.split(), period
        self.now, self.totals, self.stacks = [0] * ranks, defaultdict(Counter), {}
        for rank in range(ranks):
            self.read(rank, 0)

    def stack(self, text):
        """The id of its site."""
        frames, site = text.split(), 0
        for depth in reversed(range(len(frames))):
            key = (frames[depth], site)
            site = self.stacks.setdefault(key, len(self.stacks) + 1)
        return site

    def site(self, text):
        return {"site": self.stack(text)} if text and "callsite" in self.sources else {}

    def read(self, rank, at, thread=0):
        totals = self.totals[rank, thread]
        names = {name: f"usage.{name}" for name in COUNTERS.split() if "usage" in self.sources}
        if "rusage" in self.sources:
            names = {"running_ns": "rusage.cpu_ns", "minor_faults": "rusage.minor_faults"}
        for key, name in names.items():
            self.records.append(record("counter", name, rank, at, thread=thread, value=totals[key]))

    def sample(self, rank, stack, start, end, running, thread=0):
        """Samples of `running` ns in all, evenly spread."""
        count = -(-running // self.period) if stack and "cputime" in self.sources else 0
        for at in range(count):
            value = running * (at + 1) // count - running * at // count
            when = start + (end - start) * (2 * at + 1) // (2 * count)
            more = {"thread": thread, "value": value, "site": self.stack(stack)}
            self.records.append(record("event", "cputime", rank, when, **more))

    def spend(self, rank, ns, stack=None, waiting=0, blocked=0, **counts):
        """The rank runs for the part of `ns` in which it is neither waiting nor blocked."""
        start, running = self.now[rank], ns - waiting - blocked
        self.now[rank] += ns
        self.totals[rank, 0].update(running_ns=running, waiting_ns=waiting, **counts)
        self.sample(rank, stack, start, start + ns, running)
        if ns:
            self.read(rank, start + ns)
        return self

    def inside(self, rank, name, ns, stack=None, usage=None, **more):
        """A call of that length. `usage` has the further arguments of `spend`."""
        self.call(rank, name, self.now[rank], self.now[rank] + ns, **self.site(stack), **more)
        return self.spend(rank, ns, f"MPI_{name}@libmpi.so.40 {stack or ''}", **(usage or {}))

    def meet(self, stack=None, name="Allreduce", ns=1000, usage=None):
        """A collective that ends `ns` after the last rank has come."""
        end = max(self.now) + ns
        for rank, start in enumerate(list(self.now)):
            self.inside(rank, name, end - start, stack, usage, comm=0, bytes=8)
        return self

    def pass_message(self, sender, receiver, send_stack=None, receive_stack=None, ns=1000, size=8):
        """A send that takes `ns`, and a receive that ends `ns` after both have begun."""
        start, posted = self.now[sender], self.now[receiver]
        end = max(start, posted) + ns
        self.inside(sender, "Send", ns, send_stack, peer=receiver, tag=0, comm=0, bytes=size)
        self.inside(receiver, "Recv", end - posted, receive_stack, peer=sender, tag=0, comm=0)
        return self.message(sender, receiver, start, posted, end, bytes=size)

    def site_rows(self):
        """Each has the columns of both a site and its symbol."""
        offsets = {}
        for (frame, caller), site in self.stacks.items():
            name, _, module = frame.partition("@")
            function, _, line = name.partition(":")
            yield {
                "id": site,
                "caller": caller,
                "offset": offsets.setdefault(frame, 4 * len(offsets)),
                "module": f"/app/{module or 'solver'}",
                "build_id": (module or "solver").encode().hex(),
                "function": function,
                "file": f"/src/{self.source_file}" if line else "",
                "line": int(line or 0),
            }

    def log(self):
        self.ends = list(self.now)
        self.tables["site"] = rows = list(self.site_rows())
        self.tables["symbol"] = list({row["offset"]: row for row in rows}.values())
        log = super().log()
        for row in log.tables["name"]:
            if row["text"] == "cputime" or "usage." in row["text"]:
                row["family"] = SAMPLE if row["text"] == "cputime" else COUNTER
        return log


class CauseCase(AnalysisCase):
    def findings(self, run, *options):
        self.save(run.log())
        return json.loads(self.output("analyze", "a.slog", "--json", *options))["findings"]

    def assert_has(self, found, **wanted):
        self.assertEqual({key: found.get(key) for key in wanted}, wanted)
