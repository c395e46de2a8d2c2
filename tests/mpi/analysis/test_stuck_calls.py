"""Which calls `mpelog stuck` follows, and what it says of those that it cannot."""

import unittest

from harness import MPI
from hung import NO_CYCLE, StuckTestCase
from troubled import PATIENCE_SECONDS

CYCLE = "ranks 0-1 wait for each other in a cycle"
needs_mpi_4 = unittest.skipIf(MPI.standard < (4, 0), "this MPI has no MPI-4 calls")


def receiving(rank, peer, tag):
    return (
        f"rank {rank}: MPI_Recv from rank {peer} with tag {tag} on world, waiting for rank {peer}"
    )


def irecv(peer, tag):
    return f"MPI_Irecv from rank {peer} with tag {tag} on world"


class Collectives(StuckTestCase):
    def assert_each_waits_for_rank_0(self, names):
        calls = [f"MPI_{name}" for name in names.split()]
        ranks = len(calls) + 1
        command = [self.build("lone_collectives.c"), *calls]
        expected = "deadlock", list(range(ranks)), [(call, [0]) for call in calls]

        def seen():
            facts = self.facts()
            places = [(row["call"], row["waiting_for"]) for row in facts["ranks"][1:]]
            return facts.get("verdict"), facts["deadlock"], places

        with self.running(
            ranks, lambda: self.launch(ranks, *command, status=None, timeout=PATIENCE_SECONDS)
        ):
            self.wait_until(lambda: seen() == expected, seen)
        self.wait_until(lambda: not self.facts()["running"])
        self.assertEqual(seen(), expected)
        self.assertEqual(self.facts()["mismatches"], [])

    def test_constructors_of_communicators(self):
        self.assert_each_waits_for_rank_0(
            "Comm_dup Comm_split Comm_create Comm_create_group Cart_sub Graph_create "
            "Intercomm_create Intercomm_merge"
            + (" Comm_create_from_group" if MPI.standard >= (4, 0) else "")
        )

    def test_windows(self):
        self.environment["OMPI_MCA_osc"] = "sm,pt2pt,rdma"
        self.assert_each_waits_for_rank_0(
            "Win_create Win_create_dynamic Win_allocate Win_allocate_shared Win_fence Win_free"
        )

    def test_files(self):
        self.assert_each_waits_for_rank_0(
            "File_open File_set_size File_preallocate File_set_atomicity File_set_view "
            "File_seek_shared File_write_ordered File_write_ordered_begin File_close"
        )

    def test_a_window_against_another_collective(self):
        lines = [
            "rank 0: MPI_Win_allocate on world, waiting for rank 1",
            "rank 1: MPI_Finalize, waiting for rank 0",
            f"deadlock: {CYCLE}",
            "different collectives on world: rank 0 entered MPI_Win_allocate where rank 1 entered "
            "MPI_Finalize",
        ]
        self.assert_hang(["window window", "window"], lines, [0, 1])

    def test_a_window_that_is_only_late(self):
        lines = [
            "ranks 0-1: MPI_Win_allocate on world, waiting for rank 2",
            "rank 2: outside MPI, after MPI_Win_free",
        ]
        scripts = ["window free window free"] * 2 + ["window free compute window free"]
        self.assert_merely_slow(scripts, lines)

    def test_an_intercommunicator_waits_for_the_members_of_the_other_group(self):
        lines = [
            "ranks 0,2: MPI_Intercomm_create on even, waiting for rank 3",
            "rank 1: MPI_Intercomm_create on odd, waiting for rank 3",
            receiving(3, 2, 0),
            "deadlock: ranks 2-3 wait for each other in a cycle",
        ]
        self.assert_hang(["split bridge"] * 3 + ["split world recv,2,0"], lines, [2, 3])

    def test_any_source_on_an_intercommunicator_is_of_the_other_group(self):
        lines = [
            "rank 0: MPI_Recv from any rank with tag 0 on bridge, waiting for any rank",
            "rank 1: MPI_Recv from rank 0 with tag 0 on bridge, waiting for rank 0",
            "rank 2: outside MPI, after MPI_Comm_set_name",
            f"deadlock: {CYCLE}",
        ]
        scripts = ["split bridge recv,-1,0", "split bridge recv,0,0", "split bridge compute"]
        self.assert_hang(scripts, lines, [0, 1])

    def test_the_root_of_a_reduction_needs_every_member(self):
        lines = [
            "rank 0: MPI_Reduce on world, waiting for ranks 1-2",
            receiving(1, 0, 0),
            "rank 2: outside MPI, after MPI_Init_thread",
            f"deadlock: {CYCLE}",
        ]
        self.assert_hang(["reduce,0", "recv,0,0", "compute"], lines, [0, 1])

    @needs_mpi_4
    def test_a_persistent_collective(self):
        lines = [
            "rank 0: MPI_Wait on MPI_Barrier_init on world, waiting for rank 1",
            receiving(1, 0, 0),
            f"deadlock: {CYCLE}",
        ]
        once = "barrier_init start,0 wait_at,0"
        self.assert_hang([f"{once} start,0 wait", f"{once} recv,0,0"], lines, [0, 1])


class ManyRequests(StuckTestCase):
    def check_the_last_of(self, count, first=""):
        lines = [
            f"rank 0: MPI_Waitall on {irecv(1, count - 1)}, waiting for rank 1",
            receiving(1, 0, 0),
            f"deadlock: {CYCLE}",
        ]
        scripts = [f"{first} irecv,1,0*{count} waitall", f"send,0,0*{count - 1} recv,0,0"]
        self.assert_hang(scripts, lines, [0, 1])

    def test_as_many_as_the_head_of_a_slot_holds(self):
        self.check_the_last_of(128)

    def test_more_than_two_slots_hold(self):
        self.check_the_last_of(17000)

    def test_under_thread_multiple(self):
        self.check_the_last_of(200, "multiple passer")

    def test_waitany_may_be_ended_by_its_last_request(self):
        scripts = [
            "irecv,1,0*199 irecv,2,0 waitany send,1,0 waitall",
            "recv,0,0 send,0,0*199",
            "compute send,0,0",
        ]
        lines = [
            f"rank 0: MPI_Waitany on {' or '.join(irecv(1, tag) for tag in range(3))} or 197 more, "
            "waiting for one of ranks 1-2",
            receiving(1, 0, 0),
            "rank 2: outside MPI, after MPI_Init_thread",
        ]
        self.assert_merely_slow(scripts, lines)

    def assert_awaited(self, scripts, ranks):
        with self.job(*scripts, ranks=3):
            self.wait_until(lambda: self.facts()["ranks"][0]["waiting_for"] == ranks, self.lines)

    def test_a_handle_that_waitany_has_freed_comes_back_as_another_request(self):
        script = "irecv,1,0*200 waitany repost,2,0,5 waitany"
        self.assert_awaited([script, "send,0,5 compute", "compute"], [1, 2])

    def test_a_handle_that_another_call_has_freed_comes_back_as_another_request(self):
        script = "irecv,1,0*200 waitany send,1,0 wait_at,0 repost,2,0,0 waitany"
        self.assert_awaited([script, "send,0,5 recv,0,0 send,0,0 compute", "compute"], [1, 2])

    def test_the_first_of_many_sends_on_one_channel(self):
        lines = [
            "rank 0: MPI_Wait on MPI_Issend to rank 1 with tag 1 on world, waiting for rank 1",
            "rank 1: MPI_Barrier on world, waiting for rank 0",
            f"deadlock: {CYCLE}",
        ]
        self.assert_hang(["issend,1,1 " * 600 + "wait_at,0", "barrier"], lines, [0, 1])

    def test_a_short_send_beside_a_receive_holds_nothing_up(self):
        scripts = [
            "isend,1,1,2000 recv_init,-2,0 start,1 irecv,2,0 waitall send,1,2",
            "recv,0,2 recv,0,1",
            "compute send,0,0",
        ]
        lines = [
            f"rank 0: MPI_Waitall on {irecv(2, 0)}, waiting for rank 2",
            receiving(1, 0, 2),
            "rank 2: outside MPI, after MPI_Init_thread",
        ]
        with self.job(*scripts) as job:
            self.wait_until(lambda: min(row["for_ns"] for row in self.facts()["ranks"]) > 3e8)
            self.wait_until(lambda: self.lines()[:4] == [*lines, NO_CYCLE], self.lines)
            (self.directory / "go").touch()
            self.assertEqual(job.result().returncode, 0)

    @needs_mpi_4
    def test_both_halves_of_isendrecv(self):
        self.assert_awaited(["isendrecv,1,2 wait", "compute"], [1, 2])


class Doubts(StuckTestCase):
    def assert_verdict(self, scripts, lines, verdict, not_followed=(), **options):
        facts = self.assert_hang(scripts, lines, [], **options)
        self.assertEqual((facts["verdict"], facts["not_followed"]), (verdict, list(not_followed)))
        unfollowed = [row["rank"] for row in facts["ranks"] if not row["followed"]]
        self.assertEqual(unfollowed, list(not_followed))

    def test_a_cycle_through_polls_with_and_without_naps(self):
        lines = [
            f"rank 0: polling MPI_Test on {irecv(1, 1)}, waiting for rank 1",
            f"rank 1: polling MPI_Test on {irecv(2, 2)}, waiting for rank 2",
            "rank 2: polling MPI_Iprobe from rank 0 with tag 3 on world, waiting for rank 0",
            "possible deadlock: ranks 0-2 wait for each other in a cycle, unless a rank that polls "
            "goes on to something else",
        ]
        scripts = ["irecv,1,1 test", "irecv,2,2 test,1000", "poll,0,3"]
        self.assert_verdict(scripts, lines, "possible deadlock")

    def test_a_test_of_one_request_among_several(self):
        lines = [
            f"rank 0: polling MPI_Test on {irecv(2, 0)} or MPI_Issend to rank 1 with tag 1 on "
            "world, waiting for one of ranks 1-2 or maybe another",
            "rank 1: MPI_Barrier on world, waiting for ranks 0,2",
            "rank 2: outside MPI, after MPI_Init_thread",
            "undecided: no cycle was found, but the log does not say for whom rank 0 may wait",
        ]
        scripts = ["irecv,2,0 issend,1,1 test", "barrier", "compute"]
        self.assert_verdict(scripts, lines, "undecided", [0])

    def test_a_call_that_cannot_be_followed_gets_no_all_clear(self):
        lines = [
            "rank 0: MPI_Win_wait on window 1, not followed",
            receiving(1, 0, 0),
            "undecided: no cycle was found, but the log does not say for whom rank 0 may wait",
        ]
        self.assert_verdict(["window expose,1", "window recv,0,0"], lines, "undecided", [0])

    def test_a_collective_that_is_left_out(self):
        lines = [
            "rank 0: in no logged call, after MPI_Init_thread",
            receiving(1, 0, 0),
            "undecided: no cycle was found, but the log does not say for whom rank 0 may wait",
        ]
        env = {"MPE_EXCLUDE": "collective"}
        self.assert_verdict(["barrier", "recv,0,0"], lines, "undecided", [0], env=env)

    def test_receives_and_waits_that_are_left_out(self):
        lines = [
            f"rank 0: MPI_Wait on {irecv(1, 1)}, waiting for rank 1",
            receiving(1, 0, 0),
            f"deadlock: {CYCLE}",
        ]
        env = {"MPE_EXCLUDE": "receive,wait"}
        self.assert_hang(["irecv,1,1 wait", "recv,0,0"], lines, [0, 1], env=env)

    def test_a_receive_during_a_pause(self):
        lines = [
            receiving(0, 1, 1),
            receiving(1, 0, 0),
            f"possible deadlock: {CYCLE}, unless a call that is not in the log breaks it",
        ]
        self.assert_verdict(["pause recv,1,1", "recv,0,0"], lines, "possible deadlock")
