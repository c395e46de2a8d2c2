"""Traces drawn programs, and prints for how many the first finding is right.

Fails if that is under 95% of the planted runs or of the healthy ones.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from planted.causes import draw_healthy, draw_planted
from planted.judge import GOAL, LOG, judge, read_answer


def parse_options():
    parser = argparse.ArgumentParser(prog="planted", description=__doc__)
    add = parser.add_argument
    add("--planted", type=int, default=100, metavar="N", help="programs with a cause (100)")
    add("--healthy", type=int, default=100, metavar="N", help="programs with none (100)")
    add("--first", type=int, default=0, metavar="SEED", help="the first seed (0)")
    add("--keep", type=Path, metavar="DIR", help="keep the programs and logs here")
    add("--build-only", action="store_true", help="run nothing; --keep then saves the compiling")
    add("--again", type=Path, metavar="DIR", help="run nothing, and score the logs kept here")
    add("--kind", action="append", help="only this cause_kind, or `healthy`; may be repeated")
    add("--tool", default=os.environ.get("MPELOG_TOOL", "mpelog"), help="the mpelog that analyses")
    return parser.parse_args()


def is_wanted(kind, options):
    return not options.kind or (kind or "healthy") in options.kind


def record(options, top):
    """Yields each folder once it has its log."""
    from planted import jobs  # needs an MPI, which scoring again does not

    for label, draw in (("planted", draw_planted), ("healthy", draw_healthy)):
        for seed in range(options.first, options.first + getattr(options, label)):
            program, answer = draw(seed)
            folder = top / f"{label}-{seed}"
            if not is_wanted(answer.kind, options):
                continue
            if reason := jobs.obstacle(answer):
                print(f"{folder.name} is left out: {reason}")
                continue
            jobs.build(program, answer, folder)
            if options.build_only:
                continue
            if not jobs.trace(program, folder):
                print(f"{folder.name} was disturbed by other processes")
            yield folder


def kept(options):
    folders = [log.parent for log in options.again.glob(f"*/{LOG}")]
    if not folders:
        sys.exit(f"{options.again} has no kept logs")
    folders.sort(key=lambda folder: (len(folder.name), folder.name))
    return [folder for folder in folders if is_wanted(read_answer(folder)["kind"], options)]


def score(tool, folders):
    """Prints each wrong diagnosis and the totals. Returns whether they reach the goal."""
    runs, right = Counter(), Counter()
    for folder in folders:
        answer, error = read_answer(folder), judge(tool, folder)
        kind = answer["kind"] or "healthy"
        for row in (kind, "planted") if answer["kind"] else (kind,):
            runs[row] += 1
            right[row] += not error
        if error:
            planted = " ".join([kind, *answer["form"].split()])
            print(f"{folder.name}: {planted} [{answer['program']}]\n    {error}", flush=True)
    totals = [row for row in ("planted", "healthy") if runs[row]]
    for row in sorted(runs.keys() - totals) + totals:
        print(f"{row:16}{right[row]:4} of {runs[row]}")
    return all(right[row] >= GOAL * runs[row] for row in totals)


def main():
    options = parse_options()
    if options.again:
        return score(options.tool, kept(options))
    with tempfile.TemporaryDirectory(prefix="mpelog-planted-") as scratch:
        return score(options.tool, record(options, options.keep or Path(scratch)))


sys.exit(0 if main() else 1)
