"""Kills real jobs, and compares what can be recovered with what the program itself reported."""

import collections
import contextlib
import itertools
import os
import pty
import random
import re
import shutil
import stat
import statistics
import struct
import subprocess
import time

from harness import PREFIX, TOOL, Part, select
from reports import report, warnings_of
from troubled import (
    ARRIVED,
    LOG,
    PATIENCE_SECONDS,
    TroubledTestCase,
    logged_steps,
    planned_steps,
    remarks,
    step_count,
)

ROUNDS = 700  # fills a thread's buffer twice
RECOVERED = "recovered.slog"
UNMERGED = {"MPE_MERGE": "no"}
BLOCK_HEADER = struct.Struct("<4I2Q4I")
DEFINITIONS = 2**32 - 1
Block = collections.namedtuple("Block", "stream offset size")


def blocks_of(content):
    offset = 0
    while offset < len(content):
        fields = BLOCK_HEADER.unpack_from(content, offset)
        yield Block(fields[3], offset, BLOCK_HEADER.size + fields[8])
        offset += BLOCK_HEADER.size + fields[8]


def without_times(rows):
    keys = ["kind", "name", "rank", "thread", "depth", "peer", "tag", "comm", "bytes", "value"]
    return collections.Counter((*(getattr(row, key) for key in keys), row.flags) for row in rows)


class Deaths(TroubledTestCase):
    def die_by(self, ending):
        done = self.work(2, ROUNDS, ending)
        (spool,) = self.spools()
        self.assertEqual(re.findall("mpelog: logging to (.*)", done.stderr), [str(spool)])
        self.assertEqual(self.logs(), [])
        rows = self.recover(spool)
        self.assert_as_reported(rows, range(2))
        self.assertEqual(len(logged_steps(rows, 0)[0]), step_count(ROUNDS))
        unfinished = [
            (row.rank, row.name, row.peer, row.tag) for row in rows if "open" in row.flags
        ]
        # MPICH 5's MPI_Abort returns before the launcher ends the process.
        has_returned = any(not row.flags for row in select(rows, name="MPI_Abort"))
        aborting = [(1, "MPI_Abort", None, None)] if ending == "abort" and not has_returned else []
        self.assertEqual(unfinished, [(0, "MPI_Sendrecv", 1, ARRIVED), *aborting])
        self.assertEqual(len(select(rows, kind="message", tag=ARRIVED, flags=frozenset())), 1)
        self.assertEqual(
            warnings_of(self, RECOVERED), {"unfinished_ranks": 2, "open_states": len(unfinished)}
        )
        self.assertEqual(self.spools(), [spool])
        return done

    def end_without_launcher(self, ending, status):
        """MPICH's launcher sometimes reports 1 in place of the status of a rank that dies."""
        self.start_afresh()
        program = self.build("workload.c")
        return self.execute(program, ROUNDS, 1, ending, status=status, timeout=PATIENCE_SECONDS)

    def test_mpi_abort(self):
        self.die_by("abort")
        self.end_without_launcher("abort", 7)

    def test_a_fault(self):
        self.assertNotEqual(self.die_by("fault").returncode, 0)

    def test_sigkill(self):
        self.assertNotEqual(self.die_by("kill").returncode, 0)

    def test_sigterm(self):
        self.assertNotEqual(self.die_by("term").returncode, 0)

    def test_underscore_exit(self):
        self.die_by("_exit")
        self.end_without_launcher("_exit", 7)

    def test_a_return_without_finalize(self):
        self.die_by("return")
        self.end_without_launcher("return", 7)

    def test_the_programs_own_handlers_and_status(self):
        for ending in ("handled-term", "handled-fault"):
            done = self.end_without_launcher(ending, 42)
            self.assertIn("own handler", done.stdout)
            self.assert_as_reported(self.recover(), [0])

    def test_kills_at_random_moments(self):
        for seed in range(int(os.environ.get("MPELOG_TEST_KILLS", 6))):
            chance = random.Random(seed)
            threads = (1, 3)[seed % 2]
            with self.subTest(seed=seed):
                self.start_afresh()
                self.work(2, chance.randrange(400), "timer", threads, chance.randrange(1, 1500))
                rows = self.recover()
                self.assert_as_reported(rows, range(2), threads, slack=1)
                self.assertLessEqual(
                    set(warnings_of(self, RECOVERED)),
                    {"unfinished_ranks", "open_states", "unmatched_sends"},
                )

    def test_death_at_each_write_of_a_flush(self):
        # The file's creation and two copies of the definitions come first, then two flushes.
        for at, moment in itertools.product((8, 9), ("before", "midway", "after")):
            with self.subTest(at=at, moment=moment):
                self.start_afresh()
                fault = self.faulty_disk("*/rank-1.clog", moment, at)
                self.work(2, ROUNDS, env=fault, status=None)
                self.assertRegex(self.fault_report.read_text(), "^write ")
                self.assertIn(self.progress(1)[2], range(step_count(400), step_count(ROUNDS)))
                self.assert_as_reported(self.recover(), range(2), slack=1)
                self.assertNotIn("torn_blocks", warnings_of(self, RECOVERED))

    def test_death_in_the_merge_keeps_the_rank_logs_and_the_earlier_log(self):
        for at in range(1, 100):
            self.start_afresh()
            (self.directory / LOG).write_text("earlier")
            fault = self.faulty_disk(f"{self.directory}/mpelog-*", "before", at)
            self.work(2, ROUNDS, env=fault, status=None)
            self.assertEqual((self.directory / LOG).read_text(), "earlier")
            self.assertEqual(self.logs(), [LOG])
            self.assert_as_reported(self.recover(), range(2))
            self.assertEqual(warnings_of(self, RECOVERED), {})
            if self.fault_report.read_text().startswith("rename"):
                break
            if self.has_nameless_files():
                self.assertEqual(list(self.directory.glob("mpelog-*")), [])

    def has_nameless_files(self):
        with contextlib.suppress(OSError):
            os.close(os.open(self.directory, os.O_TMPFILE | os.O_WRONLY))
            return True
        return False

    def test_a_pending_receive_keeps_its_message_from_a_later_one(self):
        scripts = ["send,1,5,10 send,1,5,20 compute", "irecv,0,5 recv,0,5 die"]
        self.launch(2, self.build("scripted.c"), *scripts, status=None)
        rows = self.recover()
        (receive,) = select(rows, name="MPI_Recv")
        first, second = select(rows, kind="message")
        self.assertEqual((first.bytes, first.flags), (10, {"open"}))
        self.assertEqual((second.bytes, second.flags, second.end_ns), (20, set(), receive.end_ns))

    def test_a_pending_wildcard_makes_later_pairs_ambiguous(self):
        scripts = ["send,1,5,10 send,1,5,20 compute", "irecv,-1,-1 recv,0,5 die"]
        self.launch(2, self.build("scripted.c"), *scripts, status=None)
        messages = select(self.recover(), kind="message")
        self.assertEqual([row.flags for row in messages], [{"ambiguous"}, {"unmatched"}])

    def test_messages_give_the_drift_that_was_never_measured(self):
        preload = self.build("skewed_clock.c", "no-mpi", shared_object=True)
        skew = {"LD_PRELOAD": preload, "SKEW": f"{time.monotonic_ns()} {300 * 10**9} 0 1 500"}
        scripts = ["nap send,1 recv,1 " * 300 + "die", "recv,0 send,0 " * 300 + "compute"]
        program = self.build("scripted.c")
        self.launch(
            2, program, *scripts, env={"MPE_CLOCK": "monotonic"}, rank_env={1: skew}, status=None
        )
        messages = select(self.recover(), kind="message")
        self.assertEqual(len(messages), 600)
        self.assertGreaterEqual(min(row.end_ns - row.start_ns for row in messages), 0)
        info = report(self, "info", RECOVERED)
        (clock,) = [row for row in info["ranks"] if row["rank"] == 1]
        doubt_ppm = clock["error_ns"] / info["run"]["end_ns"] * 1e6
        self.assertAlmostEqual(clock["drift_ppm"], 500, delta=doubt_ppm)
        self.assertGreater(clock["drift_ppm"], 0)


class Places(TroubledTestCase):
    def test_an_offline_merge_gives_the_records_of_the_usual_one(self):
        self.work(3, 120)
        usual = self.read_log(LOG)
        self.start_afresh()
        done = self.work(3, 120, env=UNMERGED)
        self.assertEqual(self.logs(), [])
        self.assertEqual(without_times(self.follow_suggestion(done)), without_times(usual))
        self.assertEqual(warnings_of(self, LOG), {})

    def test_offline_times_are_those_of_the_usual_merge(self):
        kept = self.directory / "kept"
        kept.mkdir()
        with self.running(2, lambda: self.work(2, 120, "wait")) as job:
            for path in self.spools()[0].iterdir():
                os.link(path, kept / path.name)
            (self.directory / "go").touch()
            job.result()
        self.assertEqual(self.recover(kept), self.read_log(LOG))

    def test_several_runs_are_listed_and_one_is_asked_for(self):
        self.work(2, 10, env=UNMERGED)
        self.assertEqual(len(select(self.recover(), kind="event")), 20)
        self.work(2, 30, env={"MPE_ALONE": "yes"})
        self.work(2, 50, env={"MPE_ALONE": "yes"})
        refusal = self.tool("merge", self.spool, status=1).stderr
        self.assertEqual(re.findall(r"(\d): workload, 2 of 2 ranks", refusal), ["1", "2", "3"])
        self.assertIn("--run", refusal)
        self.assertEqual(self.logs(), [RECOVERED])
        for number, rounds in enumerate((10, 30, 50), 1):
            rows = self.recover(self.spool, "--run", number)
            self.assertEqual(len(select(rows, kind="event")), 2 * rounds)
        self.tool("merge", self.spool, "--run", 4, status=1)

    def test_a_place_without_logs_is_named(self):
        for place in (self.spool, self.spool / "absent"):
            self.assertIn(str(place), self.tool("merge", place, status=1).stderr)
        self.assertEqual(list(self.directory.iterdir()), [])

    def die_on_two_disks(self):
        disks = [self.spool / "a", self.spool / "b"]
        for disk in disks:
            disk.mkdir()
        places = {rank: {"MPE_TMPDIR": disks[rank // 2]} for rank in range(4)}
        self.work(4, 120, "kill", rank_env=places)
        return disks

    def test_copies_from_several_hosts_and_missing_ranks(self):
        copies = [self.directory / "from a", self.directory / "from b"]
        for disk, copy in zip(self.die_on_two_disks(), copies):
            shutil.copytree(next(disk.iterdir()), copy)
            shutil.rmtree(disk)
        self.assert_as_reported(self.recover(*copies, copies[0]), range(4))
        self.assertNotIn("missing", self.merge_words)
        rows = self.recover(copies[1])
        self.assertIn("missing: ranks 0-1 ", self.merge_words)
        self.assert_as_reported(rows, [2, 3])
        self.assertEqual(warnings_of(self, RECOVERED)["missing_ranks"], 2)
        self.assertEqual(len(select(rows, kind="message", rank=2, tag=0, flags=frozenset())), 3)

    def test_collect_saves_the_spools_of_each_host(self):
        first, second = self.die_on_two_disks()
        words = self.tool("collect", "saved/7", env={"MPE_TMPDIR": first}).stderr
        self.assertIn("saved 2 rank logs", words)
        for place in (second, *second.iterdir()):
            self.assertIn("saved 2 rank logs", self.tool("collect", "saved/7", place).stderr)
        shutil.rmtree(first)
        shutil.rmtree(second)
        self.assert_as_reported(self.recover("saved/7"), range(4))
        modes = {stat.S_IMODE(path.stat().st_mode) for path in self.directory.glob("saved/7/**/*")}
        self.assertEqual(modes, {0o700, 0o600})
        self.assertIn("no spool", self.tool("collect", "saved/8").stderr)

    def test_the_commands_that_are_suggested_for_spools_on_other_hosts(self):
        near, far = self.spool / "near", self.spool / "far"
        for disk in (near, far):
            disk.mkdir()
        places = {
            0: {"MPE_TMPDIR": near, **self.faulty_disk(hidden_path=f"{far}/*")},
            1: {"MPE_TMPDIR": far},
        }
        done = self.work(2, 10, env={**UNMERGED, "MPE_LOGFILE_PREFIX": "a b"}, rank_env=places)
        advice = re.search(r"run '(mpelog collect DIR)' on each host, then: (.*)", done.stderr)
        self.assertIsNotNone(advice, done.stderr)
        for disk in (near, far):
            self.execute("sh", "-c", advice[1], env={"MPE_TMPDIR": disk})
            shutil.rmtree(disk)
        self.execute("sh", "-c", advice[2])
        self.assert_as_reported(self.read_log("a b.slog"), range(2))

    def test_ranks_that_run_alone(self):
        done = self.work(3, 120, env={"MPE_ALONE": "yes"})
        self.assertEqual(self.logs(), [])
        rows = self.follow_suggestion(done)
        self.assert_as_reported(rows, range(3))
        self.assertEqual(len(select(rows, kind="message", flags=frozenset())), 9)
        self.assertEqual(warnings_of(self, LOG), {})

    def test_ranks_that_run_alone_among_untraced_ones(self):
        script = "allreduce barrier"
        untraced = Part(1, [self.build("scripted.c", "plain"), script])
        traced = Part(2, [self.build("scripted.c"), script], {"MPE_ALONE": "yes"})
        (remark,) = remarks(self.launch_parts(untraced, traced))
        self.assertIn("to merge them: mpelog merge", remark)
        rows = self.recover()
        self.assertIn("missing: rank 0 ", self.merge_words)
        self.assertCountEqual([row.rank for row in select(rows, name="MPI_Allreduce")], [1, 2])

    def test_a_snapshot_does_not_disturb_the_running_job(self):
        with self.running(2, lambda: self.work(2, ROUNDS, "wait", threads=2)) as job:
            self.wait_for_arrival(2)
            self.assert_as_reported(self.recover(), range(2), threads=2)
            self.tool("collect", "saved")
            self.assert_as_reported(self.recover("saved"), range(2), threads=2)
            (self.directory / "go").touch()
            job.result()
        self.assert_as_reported(self.read_log(LOG), range(2), threads=2)
        self.assertEqual(self.spools(), [])

    def test_more_ranks_than_open_files_and_any_number_of_workers(self):
        self.work(12, 60, "kill")
        rows = self.recover()
        self.assert_as_reported(rows, range(12))
        one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
        self.execute("prlimit", "--nofile=10", *one_core, TOOL, "merge", self.spool)
        self.assertEqual(self.read_log(LOG), rows)
        for workers in (1, 3, 13):
            done = self.launch(workers, PREFIX / "bin/mpelog-merge", self.spool, "-o", "k.slog")
            self.assertEqual(done.stderr.count("wrote k.slog"), 1)
            self.assertEqual(self.read_log("k.slog"), rows)
            (self.directory / "k.slog").unlink()
        done = self.launch(2, PREFIX / "bin/mpelog-merge", "absent", status=1)
        self.assertEqual(done.stderr.count("cannot read absent"), 1)

    def test_progress_is_shown_on_a_terminal_only(self):
        self.work(2, 10, env=UNMERGED)
        # On a clock that races, every merge is long.
        preload = self.build("skewed_clock.c", "no-mpi", shared_object=True)
        racing = {"LD_PRELOAD": str(preload), "SKEW": f"{time.monotonic_ns()} 0 0 1 {10**10}"}
        self.assertNotIn("merging", self.tool("merge", self.spool, env=racing).stderr)
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        command = [TOOL, "merge", self.spool, "-o", self.directory / LOG]
        subprocess.run(command, env=racing, stderr=terminal, timeout=PATIENCE_SECONDS, check=True)
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):
            while piece := os.read(screen, 4096):
                shown += piece
        self.assertRegex(shown, rb"(?s)\rmerging: [a-z ]+, \d+%.*\r\x1b\[Kmpelog: wrote ")


class TornBlocks(TroubledTestCase):
    def test_a_torn_block_costs_that_block_alone(self):
        rounds = 1000
        self.work(2, rounds, env=UNMERGED)
        path = self.spools()[0] / "rank-1.clog"
        content = path.read_bytes()
        planned = list(itertools.islice(planned_steps(0), step_count(rounds)))
        whole = self.recover()
        pairs = {(row.start_ns, row.end_ns) for row in select(whole, kind="message")}
        lost_events = []
        for block in blocks_of(content):
            damaged = bytearray(content)
            middle = block.offset + block.size // 2
            damaged[middle : block.offset + block.size] = bytes(block.size - block.size // 2)
            path.write_bytes(damaged)
            rows = self.recover()
            if block.stream == DEFINITIONS:
                self.assertEqual(rows, whole)
                continue
            self.assert_as_reported(rows, [0])
            steps = logged_steps(rows, 1)[0]
            gap = len(os.path.commonprefix([steps, planned]))
            self.assertEqual(steps, planned[:gap] + planned[gap + len(planned) - len(steps) :])
            lost_events.append(rounds - len(select(rows, kind="event", rank=1)))
            self.assertEqual(warnings_of(self, RECOVERED)["torn_blocks"], 1)
            for row in select(rows, kind="message", flags=frozenset()):
                self.assertIn((row.start_ns, row.end_ns), pairs)
            # Only a receive that was posted in the lost block may stay in doubt.
            self.assertLessEqual(warnings_of(self, RECOVERED).get("ambiguous_messages", 0), 1)
        self.assertEqual(sum(lost_events), rounds)
        self.assertLess(statistics.median(lost_events), rounds / 3)
        path.write_bytes(bytes(BLOCK_HEADER.size) + content[BLOCK_HEADER.size :])
        self.assertEqual(self.recover(), whole)
