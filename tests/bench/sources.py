"""What counters, call sites and samples cost."""

import json
import statistics
from functools import partial

from rig import REPEATS, RUN_UNDER, TOOL, best_of
from turns import take_turns

CALLS = 3_000_000
LAMMPS_SECONDS = 9
ROUNDS = (REPEATS + 1) // 2
SAMPLE_RATE = 200


def sources(rig):
    sources_at_calls(rig)
    sampling(rig)


def sources_at_calls(rig):
    def measure(tracer, chosen="none", workload="null-send", rounds=CALLS):
        figures = rig.workload(
            tracer, 1, workload, rounds, env={"MPE_MERGE": "no", "MPE_SOURCES": chosen}
        )
        rig.remove("mpelog-traced-*")
        return figures

    measures = {
        "plain": partial(measure, "plain"),
        "floor": partial(measure, "floor"),
        "region": partial(measure, "mpelog", "rusage", "region", CALLS // 100),
    }
    targets = {"callsite": 10, "callsite:8": None, "callsite:auto": None, "usage": None}
    targets |= {"rusage": None, "default": None}
    for chosen in ("none", *targets):
        measures[chosen] = partial(measure, "mpelog", chosen)
    for chosen in ("none", "default"):
        measures["deep", chosen] = partial(measure, "mpelog", chosen, "deep-send")
    ns = {name: best["best_ns"] for name, best in best_of(measures, 2 * REPEATS).items()}
    ours, floor = ns["none"] - ns["plain"], ns["floor"] - ns["plain"]
    rig.add(
        "added time, no source on / floor", ours / floor, f"{ours:.1f} ns / {floor:.1f} ns", 1.5
    )
    for chosen, target in targets.items():
        basis = f"{ns[chosen]:.1f} ns - {ns['none']:.1f} ns"
        rig.add(f"ns that `{chosen}` adds to a call", ns[chosen] - ns["none"], basis, target)
    deep, bare = ns["deep", "default"], ns["deep", "none"]
    rig.add(
        "ns that `default` adds to a call through 12 wrappers",
        deep - bare,
        f"{deep:.1f} ns - {bare:.1f} ns",
    )
    rig.add("ns for a region with `rusage`", ns["region"], "its begin and end")


def sampling(rig):
    program = rig.lammps(LAMMPS_SECONDS)
    tracers = {
        "sampled": [TOOL, "run", "-o", "sampled", "--sources", f"cputime@{SAMPLE_RATE}"],
        "traced with no source": RUN_UNDER["none"],
        "untraced": [],
    }
    commands = [[*rig.launcher(2), *tracer, *program] for tracer in tracers.values()]
    rounds = [dict(zip(tracers, take_turns(rig, *commands))) for _ in range(ROUNDS)]
    names = json.loads(rig.run(TOOL, "stats", "sampled.slog", "--all", "--json")[0])["names"]
    [samples] = [row["calls"] for row in names if row["name"] == "cputime"]
    for other in ("traced with no source", "untraced"):
        ratios = sorted(seconds["sampled"] / seconds[other] for seconds in rounds)
        rig.add(
            f"LAMMPS with `cputime@{SAMPLE_RATE}` and its merge / {other}",
            statistics.median(ratios),
            f"{ratios[0]:.3f} to {ratios[-1]:.3f} in {ROUNDS} rounds; "
            f"{samples / 2 / rounds[-1]['sampled']:.0f} samples a second and rank",
            1.02,
        )
