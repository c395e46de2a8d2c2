"""Sums that hold on any log, however little sense its calls make."""

import random

from runs import AnalysisCase, Run

CALLS = "Send Isend Recv Irecv Probe Wait Waitany Test Test Iprobe File_write"
COLLECTIVES = "Barrier Ibarrier Bcast Ibcast Reduce Scan Win_fence"


def tangled_run(seed, ranks=3):
    """Each thread's calls follow each other, and messages join any two of them."""
    draw, run, calls = random.Random(seed), Run(), []
    unit = draw.choice([1, 9000])
    for rank in range(ranks):
        ends = []
        for thread in range(draw.choice([1, 1, 2])):
            now = 0
            for _ in range(40):
                start = now + draw.choice([1, 2, 30]) * unit
                now = start + draw.choice([1, 3, 40]) * unit
                name = draw.choice((COLLECTIVES if draw.random() < 0.2 else CALLS).split())
                more = {"comm": 0, "bytes": 8, "peer": 1} if name in COLLECTIVES.split() else {}
                if name in ("Test", "Iprobe") and draw.random() < 0.6:
                    more = {"calls": 5, "inside_ns": draw.randrange(now - start + 1)}
                if draw.random() < 0.2:
                    run.state(rank, draw.choice("ab"), start - unit, now + 50 * unit, thread=thread)
                calls.append(run.call(rank, name, start, now, thread=thread, **more).records[-1])
            ends.append(now)
        run.ends.append(max(ends) + 60 * unit + rank)

    def soon(call, ranks):
        later = [c for c in calls if c["rank"] in ranks and c["end_ns"] > call["end_ns"]]
        return draw.choice(sorted(later, key=lambda c: c["end_ns"])[:4] or [call])

    for call in calls:
        own = {"completed_ns": soon(call, [call["rank"]])["end_ns"]}
        if call["name"] in ("MPI_Ibarrier", "MPI_Ibcast"):
            call.update(own)
        if call["name"] in ("MPI_Send", "MPI_Isend"):
            other = soon(call, range(ranks))
            more = own if call["name"] == "MPI_Isend" else {}
            more.update(name=call["name"], thread=call["thread"], peer_thread=other["thread"])
            times = call["start_ns"], draw.choice([0, other["start_ns"]]), other["end_ns"]
            run.message(call["rank"], other["rank"], *times, **more)
    return run


class Tangles(AnalysisCase):
    def test_no_change_replays_to_the_run_and_no_time_counts_twice(self):
        for seed in range(30):
            with self.subTest(seed=seed):
                found = self.analyze(tangled_run(seed), "--what-if", "0-2=1")
                self.assertAlmostEqual(found["what_if"]["changed_ns"], found["run_ns"], delta=2)
                self.assertLessEqual(found["what_if"]["instant_network_ns"], found["run_ns"])
                self.assertEqual(found["critical_path"]["ns"], found["run_ns"])
                self.assertTrue(found["waits"])
                self.assertLess(sum(row["share"] for row in found["root_causes"]), 1)
