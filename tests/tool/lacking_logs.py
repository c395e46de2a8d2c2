"""Logs that lack calls, or have one-sided ones. As a script, it writes two for the page's tests."""

import sys
from pathlib import Path

from logs import Log, record

ALL_CALLS, SOME_CALLS, NO_CALLS = 1, 2, 3
FAMILIES = {"MPI_Init": 2, "MPI_Finalize": 2, "MPI_Bcast": 8}


def run(work=400, without=(), selection=ALL_CALLS):
    records = []
    for rank in 0, 1:
        message = {"peer": 1 - rank, "tag": 0, "comm": 0, "bytes": 8}
        records += [
            record("state", "MPI_Init", rank, 0, 100),
            record("state", "MPI_Send", rank, 110, 120, **message),
            record("message", "MPI_Send", rank, 110, 130, **message),
            record("state", "MPI_Bcast", rank, 140, 150, bytes=64),
            record("state", "MPI_Finalize", rank, 100 + work, 110 + work),
        ]
    log = Log(
        [r for r in records if r["name"] not in without], end_ns=110 + work, families=FAMILIES
    )
    for row in log.tables["rank"]:
        row["selection"] = selection
    return log


def excluding(name, family):
    log = run(without=[name], selection=SOME_CALLS)
    log.tables["omission"] = [{"family": family, "name": "" if family == 3 else name}]
    return log


ONE_SIDED, COLLECTIVE, PROC_NULL, OTHER_JOB = 11, 8, -2, -3
CALLS = [
    ("MPI_Put", 0, {"peer": 1, "bytes": 1000}),
    ("MPI_Raccumulate", 0, {"peer": 1, "bytes": 200}),
    ("MPI_Get", 0, {"peer": 2, "bytes": 30}),
    ("MPI_Fetch_and_op", 1, {"peer": 0, "bytes": 4}),
    ("MPI_Put", 1, {"peer": PROC_NULL, "bytes": 999}),
    ("MPI_Put", 1, {"peer": 2, "bytes": 999, "flags": ["failed"]}),
    ("MPI_Win_lock", 2, {"peer": 0}),
    ("MPI_Allreduce", 2, {"bytes": 4096}),
    ("MPI_Bcast_init", 2, {"bytes": 512}),
]


def one_sided_log(ranks=3):
    records = [
        record("state", name, rank, 10 * at, 10 * at + 5, **more)
        for at, (name, rank, more) in enumerate(CALLS)
    ]
    records += [record("event", "MPI_Bcast_init", 2, ns, bytes=512) for ns in (200, 210)]
    records += [record("message", "MPI_Send", 0, 300, 310, peer=1, bytes=8)]
    records += [record("message", "MPI_Send", 0, 320, peer=OTHER_JOB, bytes=3)]
    families = {name: ONE_SIDED for name, _, _ in CALLS}
    families.update(MPI_Allreduce=COLLECTIVE, MPI_Bcast_init=COLLECTIVE)
    log = Log(records, ranks, families=families)
    log.tables["traffic"].pop()
    return log


if __name__ == "__main__":
    for name, log in ("excluded", excluding("MPI_Send", 3)), ("one_sided", one_sided_log()):
        Path(sys.argv[1], f"{name}.slog").write_bytes(log.to_bytes())
