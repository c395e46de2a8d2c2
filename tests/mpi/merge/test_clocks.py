"""Falsifies the clocks of some ranks, and compares the log with the real clock."""

import dataclasses
import math
import statistics
import time

from harness import MpiTestCase, select
from reports import report, warnings_of

LOG = "timed_ring.slog"
MINUTE_NS = 60 * 10**9
GOAL_NS = 2000
# How far an event may be from the middle of the two real readings around it, as a median.
READING_NS = 300
ATTEMPTS = 12


@dataclasses.dataclass(frozen=True)
class Skew:
    """The clock that programs/skewed_clock.c shows."""

    offset_ns: int = 0
    ppm: int = 0
    wander_ns: int = 0
    period_ns: int = 800_000_000
    epoch_ns: int = dataclasses.field(default_factory=time.monotonic_ns)

    def variable(self):
        return f"{self.epoch_ns} {self.offset_ns} {self.wander_ns} {self.period_ns} {self.ppm}"

    def reading(self, real_ns):
        age = real_ns - self.epoch_ns
        wander = self.wander_ns * math.sin(2 * math.pi * age / self.period_ns)
        return real_ns + self.offset_ns + round(age * self.ppm / 1e6 + wander)


class Clocks(MpiTestCase):
    def trace(self, ranks, skews, rounds=40, sync_interval=0, clock="monotonic"):
        """Sets `rows`, `info`, `clocks`, and each rank's real `times` and median `errors`."""
        preload = self.build("skewed_clock.c", "no-mpi", shared_object=True)
        self.launch(
            ranks,
            *(self.build("timed_ring.c"), rounds, sync_interval),
            env={"MPE_CLOCK": clock},
            rank_env={
                rank: {"LD_PRELOAD": preload, "SKEW": skew.variable()}
                for rank, skew in skews.items()
            },
        )
        self.rows, self.info = self.read_log(LOG), report(self, "info", LOG)
        self.clocks = sorted(self.info["ranks"], key=lambda row: row["rank"])
        self.times, gaps = [], []
        common = skews.get(0, Skew())
        for rank in range(ranks):
            lines = (self.directory / f"truth-{rank}").read_text().splitlines()
            self.times.append([sum(map(int, line.split())) // 2 for line in lines])
            events = select(self.rows, kind="event", rank=rank)
            self.assertEqual(len(events), len(lines))
            gaps.append(
                [row.start_ns - common.reading(ns) for row, ns in zip(events, self.times[rank])]
            )
        # The log's times start at an origin of their own, which is where rank 0 shows it most.
        origin = statistics.median_low(gaps[0])
        self.errors = [statistics.median(abs(gap - origin) for gap in own) for own in gaps]
        messages = select(self.rows, kind="message")
        self.assertEqual(len(messages), 2 * rounds * ranks)
        self.assertEqual([row for row in messages if row.end_ns < row.start_ns], [])
        self.assertLessEqual(set(warnings_of(self, LOG)), {"repaired_times"})

    def trace_accurately(self, *arguments, **options):
        """A busy machine can slow every round trip of a measurement. A run that misses the goal
        is repeated if the log's own error bound admits to the miss, and fails otherwise."""
        for _ in range(ATTEMPTS):
            self.trace(*arguments, **options)
            bounds = [clock["error_ns"] for clock in self.clocks]
            if max(self.errors) <= GOAL_NS or max(bounds) <= GOAL_NS:
                break
            self.assertLessEqual(max(self.errors), max(bounds) + READING_NS)
        self.assertLessEqual(max(self.errors), GOAL_NS, f"{self.errors}, bounds {bounds}")

    def assert_clocks_are_described(self, skews):
        common = skews.get(0, Skew())
        first_ns, last_ns = self.times[0][0], self.times[0][-1]
        worst_bound = max(clock["error_ns"] for clock in self.clocks)
        for rank, clock in enumerate(self.clocks):
            skew = skews.get(rank, Skew())
            drift_ppm = ((1e6 + skew.ppm) / (1e6 + common.ppm) - 1) * 1e6
            doubt_ppm = 2 * clock["error_ns"] / (last_ns - first_ns) * 1e6
            self.assertEqual(clock["clock"], "monotonic")
            self.assertLessEqual(self.errors[rank], worst_bound + READING_NS)
            self.assertAlmostEqual(clock["drift_ppm"], drift_ppm, delta=doubt_ppm + 0.01)
            # The offset is that of a moment within MPI_Init.
            event = select(self.rows, kind="event", rank=0)[0]
            self.assertAlmostEqual(
                clock["offset_ns"],
                skew.reading(first_ns) - common.reading(first_ns),
                delta=clock["error_ns"] + 2 + abs(drift_ppm) * event.start_ns / 1e6,
            )

    def test_a_rank_minutes_ahead_and_fast(self):
        skews = {1: Skew(5 * MINUTE_NS, 500)}
        self.trace_accurately(2, skews)
        self.assert_clocks_are_described(skews)
        self.assertEqual([clock["clock_owner"] for clock in self.clocks], [0, 1])
        self.assertGreater(self.clocks[1]["error_ns"], 0)
        self.assertEqual([row["rank"] for row in self.info["syncs"]], [1, 1])
        self.assertRegex(self.tool("info", LOG).stdout, r"\+?300 s +\+?(49\d|50\d)[.\d]* ppm")

    def test_rank_0_minutes_ahead_and_fast(self):
        skews = {0: Skew(7 * MINUTE_NS, 500)}
        self.trace_accurately(2, skews)
        self.assert_clocks_are_described(skews)

    def test_a_skewed_parent_does_not_mislead_its_child(self):
        skews = {2: Skew(3 * MINUTE_NS, 500)}
        self.trace_accurately(4, skews)
        self.assert_clocks_are_described(skews)
        self.assertEqual([clock["clock_owner"] for clock in self.clocks], [0, 0, 2, 3])

    def test_ranks_of_one_host_share_a_clock_exactly(self):
        self.trace(3, {}, rounds=10, clock="auto")
        keys = ["clock_owner", "offset_ns", "drift_ppm", "error_ns", "repaired_times"]
        self.assertEqual({clock[key] for clock in self.clocks for key in keys}, {0})
        self.assertLessEqual(max(self.errors), GOAL_NS)

    def test_wander_is_repaired_and_counted(self):
        # A busy machine can make every message slower than the wander is wide.
        for _ in range(ATTEMPTS):
            self.trace(2, {1: Skew(5 * MINUTE_NS, 500, wander_ns=100_000)}, rounds=200)
            repaired = sum(clock["repaired_times"] for clock in self.clocks)
            if repaired:
                break
        self.assertEqual(warnings_of(self, LOG), {"repaired_times": repaired})
        rows = self.read_log(LOG, "--all")
        flagged = [row for row in rows if "repaired" in row.flags and row.kind != "message"]
        self.assertLessEqual(len(flagged), repaired)
        self.assertLessEqual(repaired, 2 * len(flagged))
        # The wander is 200 us from trough to crest, and so at most 400 us about a line through
        # two of its points. No repair has reason to go beyond that.
        for clock in self.clocks:
            self.assertLessEqual(clock["largest_repair_ns"], 400_000 + self.clocks[1]["error_ns"])

    def test_messages_follow_the_wander(self):
        skews = {1: Skew(5 * MINUTE_NS, 500, wander_ns=100_000)}
        for _ in range(ATTEMPTS):
            self.trace(2, skews, rounds=400)
            if max(self.errors) <= 4_000:
                break

        self.assertLessEqual(max(self.errors), 4_000)

    def test_a_merge_that_takes_long_shows_progress(self):
        # On a clock that runs 100,000 times too fast, every merge is long.
        preload = self.build("skewed_clock.c", "no-mpi", shared_object=True)
        racing = {"LD_PRELOAD": preload, "SKEW": Skew(ppm=10**11).variable()}
        program = self.build("timed_ring.c"), 1, 0
        progress = r"mpelog: merging: [a-z ]+, \d+%\n"
        self.assertRegex(self.launch(1, *program, env=racing).stderr, progress)

    def test_measuring_often_follows_the_wander(self):
        skews = {1: Skew(5 * MINUTE_NS, 500, wander_ns=100_000, period_ns=3 * 10**9)}
        self.trace_accurately(2, skews, rounds=120, sync_interval=4)
        self.assertEqual(len(self.info["syncs"]), 2 + 30)
        for rank in range(2):
            own = select(self.rows, rank=rank, name="MPE_Log_sync_clocks")
            self.assertEqual(len(own), 30)
