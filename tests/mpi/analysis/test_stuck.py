"""Hangs real jobs in known ways, and asks `mpelog stuck` about them, live and dead."""

import os
import signal

from hung import NO_CYCLE, StuckTestCase
from troubled import PATIENCE_SECONDS


class Deadlocks(StuckTestCase):
    def test_two_receives_and_a_bystander(self):
        lines = [
            "rank 0: MPI_Recv from rank 1 with tag 7 on world, waiting for rank 1",
            "rank 1: MPI_Probe from rank 0 with tag 8 on world, waiting for rank 0",
            "rank 2: MPI_Recv from any rank with any tag on world, waiting for any rank",
            "deadlock: ranks 0-1 wait for each other in a cycle",
        ]
        facts = self.assert_hang(["recv,1,7", "probe,0,8", "recv,-1,-1"], lines, [0, 1])
        keys = ["rank", "call", "peer", "tag", "comm", "waiting_for"]
        self.assertEqual([facts["ranks"][0][key] for key in keys], [0, "MPI_Recv", 1, 7, 0, [1]])
        self.assertIn(facts["ranks"][0]["for_ns"], range(10**8, PATIENCE_SECONDS * 10**9))
        self.recover()
        self.assertEqual(self.lines("recovered.slog"), lines)

    def test_a_cycle_through_wait_waitall_and_sendrecv(self):
        scripts = [
            "irecv,1,1 wait",
            "irecv,2,9 irecv,2,2 issend,0,3 waitall",
            "send,1,9 sendrecv,1,4,0",
        ]
        lines = [
            "rank 0: MPI_Wait on MPI_Irecv from rank 1 with tag 1 on world, waiting for rank 1",
            "rank 1: MPI_Waitall on MPI_Irecv from rank 2 with tag 2 on world and MPI_Issend to "
            "rank 0 with tag 3 on world, waiting for ranks 0,2",
            "rank 2: MPI_Sendrecv to rank 1 with tag 4 on world and from rank 0 with tag 4 on "
            "world, waiting for rank 0",
        ]
        with self.job(*scripts):
            self.wait_until(lambda: self.facts()["deadlock"] == [0, 1, 2], self.lines)
        self.assertEqual(self.lines()[:3], lines)
        self.assertEqual(self.facts()["deadlock"], [0, 1, 2])

    def test_head_to_head_sends(self):
        lines = [
            "rank 0: MPI_Send to rank 1 with tag 0 on world, waiting for rank 1",
            "rank 1: MPI_Ssend to rank 0 with tag 0 on world, waiting for rank 0",
            "deadlock: ranks 0-1 wait for each other in a cycle",
        ]
        self.assert_hang(["send,1,0,1000000", "ssend,0,0"], lines, [0, 1])

    def test_threads_are_allowed_and_all_of_them_wait(self):
        lines = [
            "rank 0: MPI_Recv from rank 1 with tag 2 on world, waiting for rank 1",
            "rank 1: thread 0: MPI_Recv from rank 0 with tag 1 on world, waiting for rank 0",
            "rank 1: thread 1: MPI_Recv from rank 0 with tag 99 on world, waiting for rank 0",
            "deadlock: ranks 0-1 wait for each other in a cycle",
        ]
        self.assert_hang(["multiple passer recv,1,2", "waiter recv,0,1"], lines, [0, 1])

    def test_a_rank_that_waits_for_itself(self):
        lines = [
            "rank 0: MPI_Recv from rank 0 with tag 0 on world, waiting for rank 0",
            "deadlock: rank 0 waits for itself",
        ]
        self.assert_hang(["recv,0,0"], lines, [0])

    def test_waitany_and_any_source_with_nobody_left_to_send(self):
        lines = [
            "rank 0: MPI_Waitany on MPI_Irecv from rank 1 with tag 1 on world, waiting for rank 1",
            "rank 1: MPI_Recv from any rank with tag 2 on world, waiting for any rank",
            "deadlock: ranks 0-1 wait for each other in a cycle",
        ]
        self.assert_hang(["irecv,1,1 waitany", "recv,-1,2"], lines, [0, 1])

    def test_different_collectives(self):
        lines = [
            "rank 0: MPI_Barrier on world, waiting for rank 1",
            "rank 1: MPI_Allreduce on world, waiting for rank 0",
            "deadlock: ranks 0-1 wait for each other in a cycle",
            "different collectives on world: rank 0 entered MPI_Barrier where rank 1 entered "
            "MPI_Allreduce",
        ]
        (mismatch,) = self.assert_hang(["barrier barrier", "barrier allreduce"], lines, [0, 1])[
            "mismatches"
        ]
        self.assertEqual(
            [call["call"] for call in mismatch["calls"]], ["MPI_Barrier", "MPI_Allreduce"]
        )

    def test_different_roots(self):
        lines = [
            "rank 0: MPI_Bcast on world, waiting for rank 1",
            "rank 1: MPI_Bcast on world, waiting for rank 0",
            "deadlock: ranks 0-1 wait for each other in a cycle",
            "different collectives on world: rank 0 entered MPI_Bcast with root 1 where rank 1 "
            "entered MPI_Bcast with root 0",
        ]
        self.assert_hang(["bcast,1", "bcast,0"], lines, [0, 1])

    def test_finalize_against_a_nonblocking_collective(self):
        lines = [
            "rank 0: MPI_Finalize, waiting for rank 1",
            "rank 1: MPI_Wait on MPI_Ibarrier on world, waiting for rank 0",
            "deadlock: ranks 0-1 wait for each other in a cycle",
            "different collectives on world: rank 0 entered MPI_Finalize where rank 1 entered "
            "MPI_Ibarrier",
        ]
        self.assert_hang(["barrier", "barrier ibarrier wait"], lines, [0, 1])

    def test_a_send_with_another_tag(self):
        lines = [
            "rank 0: MPI_Finalize, waiting for rank 1",
            "rank 1: MPI_Recv from rank 0 with tag 7 on world, waiting for rank 0",
            "deadlock: ranks 0-1 wait for each other in a cycle",
            "near miss: rank 1 waits for a message from rank 0 with tag 7 on world, and rank 0 has "
            "a pending send to rank 1 with tag 8 on world",
        ]
        (miss,) = self.assert_hang(["send,1,8", "recv,0,7"], lines, [0, 1])["near_misses"]
        self.assertEqual((miss["receive"]["tag"], miss["send"]["tag"]), (7, 8))

    def test_sub_communicators_speak_of_world_ranks(self):
        scripts = [
            "split barrier",
            "split world send,3,5 compute",
            "split recv,0,1",
            "split recv,0,5",
        ]
        lines = [
            "rank 0: MPI_Barrier on even, waiting for rank 2",
            "rank 1: outside MPI, after MPI_Send",
            "rank 2: MPI_Recv from rank 0 with tag 1 on even, waiting for rank 0",
            "rank 3: MPI_Recv from rank 1 with tag 5 on odd, waiting for rank 1",
            "deadlock: ranks 0,2 wait for each other in a cycle",
            "near miss: rank 3 waits for a message from rank 1 with tag 5 on odd, and rank 1 has a "
            "pending send to rank 3 with tag 5 on world",
        ]
        self.assert_hang(scripts, lines, [0, 2])


class SlowJobs(StuckTestCase):
    def test_like_ranks_wait_for_one_that_computes(self):
        lines = [
            "rank 0: outside MPI, after MPI_Comm_free",
            "ranks 1-4: MPI_Allreduce on world, waiting for rank 0",
        ]
        self.assert_merely_slow(["own compute allreduce", "allreduce"], lines, ranks=5)
        self.assertEqual(self.lines("scripted.slog"), ["ranks 0-4: finished", NO_CYCLE])

    def test_waitany_and_any_source_need_only_one_sender(self):
        scripts = [
            "irecv,1,1 irecv,3,1 waitany send,1,2 waitall",
            "recv,0,2 send,0,1 send,2,3",
            "recv,-1,3",
            "compute send,0,1",
        ]
        lines = [
            "rank 0: MPI_Waitany on MPI_Irecv from rank 1 with tag 1 on world or MPI_Irecv from "
            "rank 3 with tag 1 on world, waiting for one of ranks 1,3",
            "rank 1: MPI_Recv from rank 0 with tag 2 on world, waiting for rank 0",
            "rank 2: MPI_Recv from any rank with tag 3 on world, waiting for any rank",
            "rank 3: outside MPI, after MPI_Init_thread",
        ]
        self.assert_merely_slow(scripts, lines)

    UNSURE = (
        "rank 0: MPI_Recv from rank 1 with tag 2 on world, waiting for rank 1",
        "rank 1: MPI_Recv from rank 0 with tag 1 on world, waiting for rank 0",
        "possible deadlock: ranks 0-1 wait for each other in a cycle, unless a thread that has "
        "not called MPI yet breaks it",
    )

    def test_a_helper_thread_in_a_copy_and_in_a_dead_job(self):
        for helper in ("helper,1,1", "early"):
            with self.subTest(helper):
                self.start_afresh()
                with self.job(f"{helper} recv,1,2", "recv,0,1"):
                    self.wait_for_report([*self.UNSURE])
                    self.tool("collect", "saved")
                self.wait_until(lambda: not self.facts()["running"])
                for place in (self.spool, "saved"):
                    self.assertEqual(self.lines(place), [*self.UNSURE])

    def test_a_helper_thread_that_is_started_just_before_the_death(self):
        self.launch(
            2,
            self.build("scripted.c"),
            "nap " * 300 + "helper,1,1 doom recv,1,2",
            "recv,0,1",
            status=None,
        )
        self.assertEqual(self.facts()["deadlock"], [])

    def test_a_helper_thread_that_will_send(self):
        with self.job("helper,1,1 recv,1,2", "recv,0,1 send,0,2") as job:
            self.wait_for_report([*self.UNSURE])
            facts = self.facts()
            self.assertEqual((facts["deadlock"], facts["possible_deadlock"]), ([], [0, 1]))
            (self.directory / "go").touch()
            self.assertEqual(job.result().returncode, 0)

    def test_a_rank_that_polls(self):
        with self.job("poll,1,4", "compute"):
            self.wait_for_report(
                [
                    "rank 0: polling MPI_Iprobe from rank 1 with tag 4 on world, "
                    "waiting for rank 1",
                    "rank 1: outside MPI, after MPI_Init_thread",
                    NO_CYCLE,
                ]
            )

    def hold_up_a_receiver(self, env=None):
        """Rank 1 is stopped inside a receive whose message has been sent."""
        with self.job("compute send,1,1 recv,1,2", "recv,0,1 send,0,2", env=env):
            self.wait_until(lambda: self.facts()["ranks"][1]["call"] == "MPI_Recv")
            os.kill(self.progress(1)[0], signal.SIGSTOP)
            (self.directory / "go").touch()
            self.wait_until(lambda: self.facts()["ranks"][0]["call"] == "MPI_Recv")
            self.wait_until(lambda: self.facts()["ranks"][0]["for_ns"] > 3e8)
            self.assertEqual(self.facts()["deadlock"], [])
        self.assertEqual(self.facts()["deadlock"], [])

    def test_a_message_on_its_way(self):
        self.hold_up_a_receiver()

    def test_a_message_on_its_way_from_a_call_that_is_not_logged(self):
        self.hold_up_a_receiver({"MPE_EXCLUDE": "MPI_Send"})

    def test_a_busy_exchange_sampled_many_times(self):
        tail = "irecv,{0},3 issend,{0},3 waitall allreduce sendrecv,{0},4,{0} ibarrier wait "
        scripts = [
            ("send,1,1 recv,1,2 " + tail.format(1)) * 3 + "nap again",
            "recv,-1,1 ssend,0,2 " + tail.format(0) + "again",
        ]
        with self.job(*scripts):
            samples = [self.facts() for _ in range(20)]
        samples.append(self.facts())
        for facts in samples:
            self.assertEqual([facts[key] for key in ("deadlock", "mismatches")], [[], []], facts)
        self.assertTrue(any(row["call"] for facts in samples for row in facts["ranks"]))

    def test_a_rank_without_a_log_may_yet_act(self):
        with self.job("recv,1,0", "recv,0,0"):
            self.wait_until(lambda: self.facts()["deadlock"])
        for path in self.spool.glob("*/rank-1.*"):
            path.unlink()
        self.assertEqual(
            self.lines()[1:],
            ["rank 1: no log here", "undecided: no cycle was found, but there is no log of rank 1"],
        )
        self.assertEqual([self.facts()[key] for key in ("missing", "verdict")], [[1], "undecided"])
