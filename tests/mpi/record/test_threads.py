"""MPI_THREAD_MULTIPLE: each thread has its timeline, and messages pair across threads."""

import collections
import os
import re

from cases import SharedLaunchTestCase
from harness import MPI, MPICC, PREFIX, ROOT, MpiTestCase, select

ROUNDS = 200
MPI_OBJECT = re.compile(r"(lib)?mca_|libmpi(ch)?\.|lib(open-|pmix|event|uc[mpst]|fabric|hwloc)")


def doubts(row):
    return row.flags - {"repaired"}


class Threads(SharedLaunchTestCase):
    def start(self):
        program = self.build("threads.c", flags=["-fopenmp"])
        return self.launch(2, program, env={"OMP_WAIT_POLICY": "passive", "OMP_DYNAMIC": "false"})

    def assert_stream(self, **channel):
        """Each message joins the calls that handled it. Returns the threads at the two ends."""
        rows = self.trace.rows
        sends = select(rows, name="MPI_Isend", kind="state", **channel)
        receives = select(rows, name="MPI_Irecv", kind="state", **channel)
        self.assertEqual((len(sends), len(receives)), (ROUNDS, ROUNDS))
        self.assertEqual(
            [
                (row.bytes, row.start_ns, int(row.columns["posted_ns"]), doubts(row))
                for row in select(rows, kind="message", **channel)
            ],
            [(n, sends[n].start_ns, receives[n].start_ns, set()) for n in range(ROUNDS)],
        )
        [threads] = {
            (row.thread, int(row.columns["peer_thread"]))
            for row in select(rows, kind="message", **channel)
        }
        self.assertEqual({(a.thread, b.thread) for a, b in zip(sends, receives)}, {threads})
        return threads

    def assert_team(self, first_tag):
        senders, receivers = zip(*(self.assert_stream(tag=first_tag + n) for n in range(4)))
        self.assertEqual((len(set(senders)), len(set(receivers))), (4, 4))

    def test_pthreads(self):
        self.assert_team(100)

    def test_openmp(self):
        self.assert_team(200)

    def test_threads_make_and_free_communicators_at_once(self):
        comms = {row.comm for row in select(self.trace.rows, tag=500)}
        self.assertEqual(len(comms), 6)
        for comm in comms:
            self.assert_stream(comm=comm)

    def test_a_request_outlives_its_thread_and_another_completes_it(self):
        [message] = select(self.trace.rows, kind="message", tag=300)
        [send] = select(self.trace.rows, kind="state", name="MPI_Issend")
        [wait] = select(self.trace.rows, name="MPI_Wait", rank=1)
        self.assertNotEqual(send.thread, 0)
        self.assertEqual(
            (message.thread, message.columns["peer_thread"], message.end_ns, doubts(message)),
            (send.thread, "0", wait.end_ns, set()),
        )

    def test_two_threads_racing_on_one_channel_are_ambiguous(self):
        messages = select(self.trace.rows, kind="message", tag=400)
        self.assertEqual([doubts(row) for row in messages], [{"ambiguous"}] * 2)

    def test_threads_by_the_thousand(self):
        for rank in range(2):
            events = select(self.trace.rows, name="event 2", rank=rank)
            self.assertEqual(sorted(row.value for row in events), list(range(1500)))
            self.assertEqual(len({row.thread for row in events}), 1500)

    def test_threads_that_log_all_through_finalize(self):
        values = collections.defaultdict(list)
        for row in select(self.trace.rows, name="event 3"):
            values[row.rank, row.thread].append(row.value)
        self.assertEqual(len(values), 4)
        for counts in values.values():
            self.assertEqual(counts, list(range(max(len(counts), 100))))

    def test_a_thread_that_never_ends(self):
        events = select(self.trace.rows, name="event 4")
        self.assertEqual(sorted((row.rank, row.value) for row in events), [(0, 42), (1, 42)])


class HandedRequests(SharedLaunchTestCase):
    def start(self):
        return self.launch(3, self.build("handed_requests.c", flags=["-rdynamic"]))

    def test_a_handle_is_given_out_again_before_the_wait_that_freed_it_returns(self):
        for rank in range(2):
            waits = select(self.trace.rows, name="MPI_Wait", rank=rank)[-2:]
            receives = select(self.trace.rows, name="MPI_Irecv", rank=rank)[-2:]
            self.assertEqual(
                [
                    (row.tag, int(row.columns["posted_ns"]), row.end_ns, doubts(row))
                    for row in select(self.trace.rows, kind="message", rank=rank)[-2:]
                ],
                [(n + 1, receives[n].start_ns, waits[n].end_ns, set()) for n in range(2)],
            )

    def test_the_last_of_hundreds_of_threads_completes_the_request_of_the_first(self):
        messages = select(self.trace.rows, kind="message", rank=2)
        self.assertEqual(
            [(row.tag, int(row.columns["peer_thread"]), doubts(row)) for row in messages],
            [(0, thread, set()) for thread in range(1, 301)] + [(2, 301, set())],
        )


class Locks(MpiTestCase):
    def test_a_plain_send_or_receive_takes_none(self):
        done = self.launch(2, self.build("count_locks.c", flags=["-rdynamic"]))
        self.assertEqual(done.stdout, "locks seen 0\n" * 2)


def is_by_mpi(report):
    """Whether MPI's own code, or libc on its behalf, made one of the accesses or took a lock.

    MPI is not instrumented, so the sanitizer cannot see its atomics and finds fault with it.
    """
    for title, stack in re.findall(r"(.*)\n((?: +#\d+ .*\n)+)", report):
        objects = re.findall(r"([^/(]+)\+0x\w+\)", stack)
        caller = next((name for name in objects if not re.match(r"lib(tsan|c)\.", name)), "")
        if MPI_OBJECT.match(caller) and not re.search("created|allocated", title):
            return True
    return False


class ThreadSanitizer(MpiTestCase):
    def test_our_code_has_no_race(self):
        # Kept, so that a later run or another MPI builds only what differs.
        build = PREFIX.parents[1] / "thread-sanitizer"
        make = ["make", "-C", ROOT, f"-j{len(os.sched_getaffinity(0))}", f"MPICC={MPICC}"]
        make += [f"BUILD={build}", "SANITIZE=thread", "CFLAGS=-Og -g1", "library"]
        self.execute(*make, timeout=600)
        [library] = build.glob(f"{PREFIX.parent.name}*/libmpelog-{MPI.name}.so.*")
        flags = ["-fsanitize=thread", library, f"-Wl,-rpath,{library.parent}"]
        # Both stacks of a report are needed, and one of MPI's must not hide one of ours.
        env = {"TSAN_OPTIONS": "exitcode=0 history_size=7 suppress_equal_addresses=0"}
        # On one stream, the reports of two ranks would cut into each other.
        env["TSAN_OPTIONS"] += f" log_path={self.directory}/races"
        # UCX's and Open MPI's hooks on memory calls crash under the sanitizer's own.
        env |= {"UCX_MEM_EVENTS": "no", "UCX_MEM_MALLOC_HOOKS": "no", "OMPI_MCA_memory": "^patcher"}
        # PMIx would map its store at an address that the sanitizer has taken.
        self.environment["PMIX_MCA_gds"] = "hash"
        self.assert_no_race(self.build("threads.c", "plain", flags), env)
        self.assertEqual(len(select(self.read_log(), kind="message")), 10 * ROUNDS + 3)
        flags.append(f"-I{PREFIX}/include/mpelog")
        self.assert_no_race(self.build("annotated_job.c", "plain", flags), env)

    def assert_no_race(self, program, env):
        # Older sanitizers cannot place their shadow memory in a widely randomized address space.
        self.launch(2, "setarch", "--addr-no-randomize", program, env=env)
        text = "".join(path.read_text() for path in self.directory.glob("races.*"))
        reports = text.split("WARNING: ThreadSanitizer")[1:]
        ours = [report for report in reports if not is_by_mpi(report)]
        self.assertEqual(len(ours), 0, "".join(ours))
