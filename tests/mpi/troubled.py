"""Runs jobs that die, hang or meet a faulty disk, and knows what programs/workload.c does."""

import concurrent.futures
import contextlib
import itertools
import os
import re
import shlex
import shutil
import signal
import struct
import time

from harness import TOOL, MpiTestCase

LOG = "workload.slog"
PATIENCE_SECONDS = 60
EXCHANGE_EVERY, TAGS, ARRIVED, NEVER_SENT = 50, 30000, 98, 99


def planned_steps(thread):
    for number in itertools.count():
        yield "event", number
        yield "MPI_Send", number % TAGS
        if number % EXCHANGE_EVERY == 0:
            yield "MPI_Sendrecv", thread


def step_count(rounds):
    return 2 * rounds + len(range(0, rounds, EXCHANGE_EVERY))


def logged_steps(rows, rank):
    """The finished steps of each of the program's threads, which its events name."""
    steps, own_numbers = {}, {}
    for row in rows:
        if row.rank != rank or "open" in row.flags:
            continue
        if row.kind == "event":
            own_numbers[row.thread] = int(row.text[0])
            steps.setdefault(row.thread, []).append(("event", row.value))
        elif row.kind == "state" and row.name in ("MPI_Send", "MPI_Sendrecv"):
            steps.setdefault(row.thread, []).append((row.name, row.tag))
    return {own_numbers[thread]: own for thread, own in steps.items()}


def remarks(done):
    """The library's lines, less those that every run has."""
    usual = ("mpelog: logging to ", "mpelog: wrote ", "mpelog: merging: ")
    lines = [line for line in done.stderr.splitlines() if line.startswith("mpelog: ")]
    return [line for line in lines if not line.startswith(usual)]


class TroubledTestCase(MpiTestCase):
    def setUp(self):
        super().setUp()
        # Open MPI's launcher otherwise gives the survivors of a death a second or two.
        self.environment["OMPI_MCA_odls_base_sigkill_timeout"] = "0"
        self.environment["PATH"] = f"{TOOL.parent}:{self.environment['PATH']}"
        self.fault_report = self.directory.parent / "fault-report"

    def start_afresh(self):
        for folder in (self.directory, self.spool):
            shutil.rmtree(folder)
            folder.mkdir()
        self.fault_report.unlink(missing_ok=True)

    def work(self, ranks, rounds, ending="finalize", threads=1, delay_us=0, **options):
        """Runs the workload. If it is to end well, asserts that the program had its own result."""
        program = self.build("workload.c")
        options.setdefault("status", 0 if ending in ("finalize", "wait", "linger") else None)
        done = self.launch(
            ranks, program, rounds, threads, ending, delay_us, timeout=PATIENCE_SECONDS, **options
        )
        if options["status"] == 0:
            expected = [f"rank {rank} is done" for rank in range(ranks)]
            self.assertCountEqual(re.findall(r"rank \d+ is done", done.stdout), expected)
        return done

    def faulty_disk(self, path="", fault=None, at=1, **more):
        """The variables of programs/faulty_disk.c."""
        shim = self.build("faulty_disk.c", "no-mpi", shared_object=True)
        variables = {"PATH": path, "AT": at, "REPORT": self.fault_report, **more}
        named = {f"FAULT_{name.upper()}": value for name, value in variables.items()}
        return {"LD_PRELOAD": shim, "FAULT": fault, **named}

    def progress(self, rank, directory=None):
        """The numbers in a rank's own report: process id, arrival, then a count for each thread."""
        path = (directory or self.directory) / f"progress-{rank}"
        content = path.read_bytes() if path.exists() else b""
        return struct.unpack(f"{len(content) // 8}q", content)

    def wait_until(self, condition, explain=lambda: ""):
        deadline = time.monotonic() + PATIENCE_SECONDS / 2
        while not (result := condition()):
            self.assertLess(time.monotonic(), deadline, f"waited in vain\n{explain()}")
            time.sleep(0.02)
        return result

    def wait_for_arrival(self, ranks, directory=None):
        self.wait_until(
            lambda: all(self.progress(rank, directory)[1:2] == (1,) for rank in range(ranks))
        )

    @contextlib.contextmanager
    def running(self, ranks, start, directory=None):
        """Yields the future of `start`, which launches a job, and kills what is left of that."""
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            job = pool.submit(start)
            self.wait_until(
                lambda: (
                    job.done() or all(any(self.progress(rank, directory)) for rank in range(ranks))
                )
            )
            try:
                yield job
            finally:
                for rank in range(0 if job.done() else ranks):
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(self.progress(rank, directory)[0], signal.SIGKILL)
            job.result()

    def spools(self):
        return sorted(self.spool.glob("mpelog-*"))

    def recover(self, *places, output="recovered.slog"):
        """Merges offline and returns the rows. Sets `merge_words` to what the tool said."""
        self.merge_words = self.tool("merge", *(places or [self.spool]), "-o", output).stderr
        return self.read_log(output)

    def follow_suggestion(self, done):
        """Gives the suggested command to a shell, and returns the rows of the log that it wrote."""
        commands = re.findall(r"to merge them: (mpelog merge .*)", done.stderr)
        self.assertEqual(len(commands), 1, done.stderr)
        self.execute("sh", "-c", commands[0])
        return self.read_log(shlex.split(commands[0])[-1])

    def assert_planned(self, steps, thread):
        for place, (step, planned) in enumerate(zip(steps, planned_steps(thread))):
            if step != planned:
                self.fail(f"step {place} of thread {thread} is {step}, not {planned}")

    def assert_as_reported(self, rows, ranks, threads=1, slack=0):
        """A death between a call and the program's counting of it needs a `slack` of 1."""
        for rank in ranks:
            logged = logged_steps(rows, rank)
            for thread, reported in enumerate(self.progress(rank)[2 : 2 + threads]):
                steps = logged.get(thread, [])
                self.assert_planned(steps, thread)
                self.assertIn(
                    len(steps), range(reported, reported + slack + 1), f"rank {rank}.{thread}"
                )
