"""Each wait state, exactly."""

from logs import record
from runs import AnalysisCase, Run, by

US = 1000


class Messages(AnalysisCase):
    def test_late_sender(self):
        run = Run(900, 900).receive(1, 0, 400, 100, 450).receive(1, 0, 500, 600, 650)
        self.assertEqual(self.waits(run), {("late_sender", 0, 1): 300})

    def test_a_call_with_several_messages_counts_once_for_the_last(self):
        run = Run(900, 900, 900).call(0, "Waitall", 100, 700)
        run.send(1, 0, 300, 50, 700).send(2, 0, 600, 60, 700)
        self.assertEqual(self.waits(run), {("late_sender", 0, 2): 500})

    def test_the_wait_of_a_nonblocking_receive_starts_with_the_call_that_completes_it(self):
        run = Run(900, 900).call(0, "Irecv", 50, 60).call(0, "Wait", 300, 450)
        self.assertEqual(self.waits(run.send(1, 0, 400, 50, 450)), {("late_sender", 0, 1): 100})

    def test_a_probe_waits_for_the_first_message_that_fits(self):
        run = Run(900, 900, 900).call(0, "Probe", 100, 420, peer=-1, tag=7, comm=0)
        run.receive(1, 0, 400, 430, 440, tag=7).receive(2, 0, 410, 450, 460, tag=7)
        run.receive(2, 0, 50, 470, 480, tag=8).receive(2, 0, 60, 490, 495, tag=7, comm=5)
        self.assertEqual(self.waits(run), {("late_sender", 0, 1): 300, ("wrong_order", 0, 1): 300})

    def test_a_matched_probe(self):
        run = Run(900, 900).call(0, "Mprobe", 100, 420).call(0, "Mrecv", 500, 550)
        self.assertEqual(self.waits(run.send(1, 0, 400, 100, 550)), {("late_sender", 0, 1): 300})

    def test_a_loop_that_only_polls_waits_all_the_time(self):
        run = Run(900, 900).call(0, "Test", 100, 420, calls=30, inside_ns=200)
        run.call(0, "Test", 425, 450).send(1, 0, 400, 50, 450)
        self.assertEqual(self.waits(run), {("late_sender", 0, 1): 300})

    def test_between_rare_polls_there_is_work(self):
        run = Run(900, 900).call(0, "Test", 100, 500, calls=4, inside_ns=40)
        found = self.analyze(run.call(0, "Test", 600, 610).send(1, 0, 400, 50, 610))
        self.assertEqual([(row["rank"], row["ns"]) for row in found["waits"]], [(0, 30)])
        self.assertEqual((found["polling"]["calls"], found["polling"]["ns"]), (5, 50))
        self.assertEqual([row["rank"] for row in found["critical_path"]["by_rank"]], [0])
        self.assertIn("270 ns between polls", found["notes"][0])

    def test_a_loop_of_probes_ends_with_the_one_that_finds_the_message(self):
        run = Run(2000, 2000).call(0, "Iprobe", 100, 400, calls=30, inside_ns=290)
        run.call(0, "Iprobe", 402, 410).call(0, "Irecv", 1500, 1510).call(0, "Wait", 1520, 1530)
        self.assertEqual(self.waits(run.send(1, 0, 395, 1500, 1530)), {("late_sender", 0, 1): 295})
        self.assertEqual(self.analyze(run, "--what-if", "1=0.2")["what_if"]["changed_ns"], 1705)

    def test_unfolded_probes_and_the_receive_after_them(self):
        run = Run(900, 900).receive(1, 0, 400, 450, 460)
        for start in range(100, 440, 10):
            run.call(0, "Iprobe", start, start + 8)
        self.assertEqual(self.waits(run), {("late_sender", 0, 1): 240})

    def test_polls_for_something_else_are_no_part_of_a_later_wait(self):
        run = Run(900, 900).call(0, "Test", 100, 200, calls=9, inside_ns=90)
        run.call(0, "Test", 202, 210).receive(1, 0, 400, 300, 460)
        self.assertEqual(self.waits(run), {("late_sender", 0, 1): 100})

    def test_late_receiver_only_where_the_send_blocked(self):
        run = Run(900, 900).call(0, "Send", 100, 420).call(1, "Recv", 400, 430)
        run.message(0, 1, 100, 400, 430).receive(0, 1, 500, 700, 710)
        run.call(0, "Isend", 720, 760).call(1, "Recv", 740, 770)
        run.message(0, 1, 720, 740, 770, "MPI_Isend")
        self.assertEqual(self.waits(run), {("late_receiver", 0, 1): 300})

    def test_late_receiver_of_a_nonblocking_send(self):
        run = Run(900, 900).call(0, "Isend", 100, 110).call(0, "Wait", 250, 420)
        run.call(1, "Irecv", 400, 405).call(1, "Wait", 410, 430)
        run.message(0, 1, 100, 400, 430, "MPI_Isend", completed_ns=420)
        self.assertEqual(self.waits(run), {("late_receiver", 0, 1): 150})

    def test_a_buffered_send_waits_for_no_receiver(self):
        for name in "MPI_Ibsend", "MPI_Bsend_init":
            run = Run(900, 900).call(0, "Wait", 250, 420).call(1, "Recv", 400, 430)
            run.message(0, 1, 100, 400, 430, name, completed_ns=420)
            self.assertEqual(self.waits(run), {}, name)

    def test_an_exchange_waits_for_its_sender_and_then_for_its_receiver(self):
        run = Run(900, 900, 900).call(0, "Sendrecv", 100, 520).send(1, 0, 300, 100, 520)
        run.call(2, "Recv", 500, 530).message(0, 2, 100, 500, 530, "MPI_Sendrecv")
        expected = {("late_sender", 0, 1): 200, ("late_receiver", 0, 2): 200}
        self.assertEqual(self.waits(run), expected)

    def test_wrong_order_is_a_part_of_late_sender(self):
        run = Run(900, 900).receive(1, 0, 400, 100, 450, tag=2).receive(1, 0, 150, 460, 470, tag=1)
        run.receive(1, 0, 600, 500, 650)
        self.assertEqual(self.waits(run), {("late_sender", 0, 1): 400, ("wrong_order", 0, 1): 300})
        self.assertEqual(self.analyze(run)["findings"][0]["kind"], "wrong_order")

    def test_a_call_that_would_have_taken_either_message_is_not_in_the_wrong_order(self):
        for name, posted, given in ("Recv", 460, {"peer": -1, "comm": 0}), ("Waitany", 60, {}):
            run = Run(900, 900, 900).call(0, name, 100, 450, **given).call(0, name, 460, 470)
            run.send(1, 0, 400, 100, 450).send(2, 0, 398, posted, 470)
            self.assertEqual(self.waits(run), {("late_sender", 0, 1): 300}, name)

    def test_the_thread_that_completes_the_receive_waits(self):
        run = Run(900, 900).call(0, "Recv", 100, 450, thread=1).call(0, "File_write", 50, 450)
        found = self.analyze(run.send(1, 0, 400, 100, 450, peer_thread=1))
        self.assertEqual([(row["rank"], row["ns"]) for row in found["waits"]], [(0, 300)])
        self.assertEqual(found["findings"][1]["worst"]["thread"], 1)
        self.assertIn("Several threads", found["notes"][0])
        self.assertAlmostEqual(found["patterns"][0]["share"], 300 / (900 + 900))
        busy = self.analyze(run.call(0, "Wait", 500, 510))
        self.assertAlmostEqual(busy["patterns"][0]["share"], 300 / (900 + 900 + 350))

    def test_uncertain_messages_and_arrows_are_left_out(self):
        run = Run(900, 900).receive(1, 0, 400, 100, 450, flags=["ambiguous"])
        found = self.analyze(run.call(0, "Recv", 500, 700).message(1, 0, 600, 500, 700, "arrow"))
        self.assertEqual(found["waits"], [])
        self.assertRegex(found["notes"][0], "ambiguous are left out: 1")

    def test_a_wait_within_the_clock_error_is_none(self):
        run = Run(900, 900).receive(1, 0, 300, 100, 310).receive(1, 0, 700, 499, 710)
        run.ranks = {0: {"error_ns": 50}, 1: {"error_ns": 150}}
        self.assertEqual(self.waits(run), {("late_sender", 0, 1): 201})
        self.assertIn("200 ns in all are left out", self.analyze(run)["notes"][0])
        run.ranks[1]["clock_owner"] = 0
        self.assertEqual(self.waits(run), {("late_sender", 0, 1): 401})


class Collectives(AnalysisCase):
    def test_all_wait_for_the_last(self):
        for name, pattern in [
            ("Barrier", "wait_at_collective"),
            ("Alltoallv", "wait_at_collective"),
            ("Comm_split", "wait_at_collective"),
            ("Win_fence", "wait_at_fence"),
            ("File_write_all", "wait_at_io"),
            ("File_set_atomicity", "wait_at_io"),
            ("File_seek_shared", "wait_at_io"),
            ("File_set_info", "wait_at_io"),
        ]:
            with self.subTest(name):
                run = Run(900, 900, 900).collective(name, [100, 500, 300], 600)
                self.assertEqual(self.waits(run), {(pattern, 0, 1): 400, (pattern, 2, 1): 200})

    def test_late_broadcast(self):
        run = Run(900, 900, 900).collective("Bcast", {0: 100, 2: 550}, 600, peer=1)
        run.collective("Bcast_c", {1: 500}, 600, peer=1)
        self.assertEqual(self.waits(run), {("late_broadcast", 0, 1): 400})

    def test_early_reduce(self):
        run = Run(900, 900, 900).collective("Reduce", [100, 500, 300], [600, 510, 310], peer=0)
        self.assertEqual(self.waits(run), {("early_reduce", 0, 1): 400})

    def test_a_root_that_is_held_for_a_receiver(self):
        run = Run(*[900 * US] * 2).collective("Bcast", [100 * US, 500 * US], 600 * US, peer=0)
        self.assertEqual(self.waits(run), {("wait_at_collective", 0, 1): 400 * US})

    def test_nobody_waits_for_one_who_came_after_it_left(self):
        run = Run(900, 900).collective("Allreduce", [100, 500], [200, 600], bytes=0)
        self.assertEqual(self.waits(run), {})

    def test_a_clock_that_is_a_little_off_does_not_hide_a_wait(self):
        for next_call in 495, 700:
            run = Run(900, 900, 900).collective("Barrier", [100, 500, 110], [490, 510, 510])
            waits = self.waits(run.call(0, "File_write", next_call, next_call + 2))
            pattern = "wait_at_collective"
            self.assertEqual(waits, {(pattern, 0, 1): 390, (pattern, 2, 1): 390})
            self.assertIn("clocks are off by 10 ns", self.analyze(run)["notes"][0])

    def test_each_communicator_has_its_own_count(self):
        run = Run(900, 900, 900, 900)
        even, odd = run.comm([2, 0]), run.comm([1, 3])
        run.collective("Barrier", {0: 10, 2: 50}, 60, even)
        run.collective("Barrier", {0: 100, 2: 70}, 110, even)
        run.collective("Scan", {0: 200, 2: 207}, 220, even)
        run.collective("Barrier", {1: 300, 3: 20}, 310, odd)
        expected = {(0, 2): 47, (2, 0): 30, (3, 1): 280}
        self.assertEqual({key[1:]: ns for key, ns in self.waits(run).items()}, expected)

    def test_an_intercommunicator_waits_for_the_other_group(self):
        run = Run(900, 900, 900)
        run.collective("Barrier", [100, 500, 300], 600, run.comm([0, 1], [2]))
        pattern = "wait_at_collective"
        self.assertEqual(self.waits(run), {(pattern, 0, 2): 200, (pattern, 2, 1): 200})

    def test_nonblocking_ones_wait_in_the_call_that_completes_them(self):
        run = Run(900, 900).call(0, "Wait", 200, 520).call(0, "Wait", 530, 720)
        run.collective("Ibarrier", {0: 100}, 110, completed_ns=720)
        run.collective("Ibcast", {0: 120}, 130, peer=1, completed_ns=520)
        run.collective("Ibarrier", {1: 400}, 410).collective("Ibcast", {1: 500}, 510, peer=1)
        self.assertEqual(self.waits(run), {("late_broadcast", 0, 1): 300})

    def test_persistent_ones(self):
        run = Run(900, 900).collective("Allreduce_init", [10, 30], 40)
        for rank, start in enumerate([100, 500]):
            more = {"comm": 0, "bytes": 8, "completed_ns": 600, "depth": 1}
            run.records.append(record("event", "MPI_Allreduce_init", rank, start, **more))
            run.call(rank, "Start", start, start + 5).call(rank, "Wait", start + 50, 600)
        self.assertEqual(self.waits(run), {("wait_at_collective", 0, 1): 350})

    def test_too_many_pairs_of_ranks_keep_their_sums_and_their_largest_causes(self):
        ranks = 192
        run = Run(*[ranks * 1000] * ranks)
        for late in range(ranks):
            starts = [late * 1000 + (10 + late) * (rank == late) for rank in range(ranks)]
            run.collective("Barrier", starts, late * 1000 + 500)
        found = self.analyze(run)
        self.assertLess(len(found["waits"]), ranks * ranks * 0.6)
        own = {row["caused_by"]: row["ns"] for row in found["waits"] if row["rank"] == 0}
        self.assertEqual(sum(own.values()), sum(range(11, 10 + ranks)))
        self.assertEqual((own[150], None in own, 1 in own), (160, True, False))
        self.assertEqual(by(found["root_causes"], "rank")[1], 11 * (ranks - 1))
        self.assertIn("no caused_by", found["notes"][0])

    def test_thousands_of_communicators(self):
        run = Run(90000, 90000).collective("Ibarrier", {0: 1}, 2, completed_ns=80000)
        for at in range(1, 1100):
            run.collective("Barrier", [at * 10, at * 10 + 3], at * 10 + 5, run.comm([0, 1]))
        run.call(0, "Wait", 70000, 80000).collective("Ibarrier", {1: 75000}, 75001)
        self.assertEqual(self.waits(run), {("wait_at_collective", 0, 1): 3 * 1099 + 5000})


class Progress(AnalysisCase):
    """Rank 1 starts its part at once, works, and is back in MPI at 400 us."""

    def away(self, start, end=430, **more):
        run = Run(900 * US, 900 * US).call(1, start, 10 * US, 11 * US, **more)
        return run.call(1, "Wait", 400 * US, end * US)

    def test_a_send_stalls_for_a_receive_that_was_posted_in_time(self):
        run = self.away("Irecv").call(0, "Send", 100 * US, 420 * US)
        run.message(0, 1, 100 * US, 10 * US, 430 * US)
        self.assertEqual(self.waits(run), {("late_receiver", 0, 1): 300 * US})
        found = self.analyze(run, "--what-if", "1=0.5")
        self.assertEqual(found["what_if"]["changed_ns"], 700500)
        (finding,) = found["findings"]
        self.assertEqual((finding["kind"], finding["caused_by"]), ("late_receiver", [1]))
        self.assertIn("MPI_Test", finding["advice"])

    def test_a_receive_stalls_for_a_send_that_was_started_in_time(self):
        run = self.away("Isend").call(0, "Recv", 100 * US, 420 * US)
        run.message(1, 0, 10 * US, 100 * US, 420 * US, "MPI_Isend", completed_ns=430 * US)
        self.assertEqual(self.waits(run), {("late_sender", 0, 1): 300 * US})

    def test_a_nonblocking_collective_stalls(self):
        run = self.away("Ibarrier", comm=0, completed_ns=430 * US)
        run.collective("Ibarrier", {0: 20 * US}, 21 * US, completed_ns=420 * US)
        run.call(0, "Wait", 100 * US, 420 * US)
        self.assertEqual(self.waits(run), {("wait_at_collective", 0, 1): 300 * US})

    def test_a_long_transfer_is_no_wait(self):
        run = self.away("Irecv", 810).call(0, "Send", 100 * US, 800 * US)
        self.assertEqual(self.waits(run.message(0, 1, 100 * US, 10 * US, 810 * US)), {})

    def test_nor_is_one_that_the_partner_has_been_driving(self):
        run = self.away("Irecv").call(0, "Send", 100 * US, 420 * US)
        for start in range(120, 400, 40):
            run.call(1, "Test", start * US, (start + 1) * US)
        self.assertEqual(self.waits(run.message(0, 1, 100 * US, 10 * US, 430 * US)), {})

    def test_a_partner_that_is_back_just_after_a_late_sender_gets_no_blame(self):
        run = self.away("Irecv").call(0, "Isend", 50 * US, 51 * US)
        run.ends.append(900 * US)
        run.message(0, 1, 50 * US, 10 * US, 430 * US, "MPI_Isend", completed_ns=405 * US)
        run.call(0, "Waitall", 100 * US, 405 * US).send(2, 0, 395 * US, 0, 405 * US)
        self.assertEqual(self.waits(run), {("late_sender", 0, 2): 295 * US})


class IncompleteLogs(AnalysisCase):
    def test_collectives_line_up_again_after_one_rank_was_paused(self):
        run = Run(900, 900).collective("Barrier", {0: 100}, 150)
        run.collective("Bcast", {0: 200}, 250, peer=1).collective("Barrier", {0: 300}, 350)
        run.collective("Barrier", [400, 470], 480).collective("Bcast", [500, 600], 610, peer=1)
        run.ranks = {1: {"caveats": 1}}
        expected = {("wait_at_collective", 0, 1): 70, ("late_broadcast", 0, 1): 100}
        self.assertEqual(self.waits(run), expected)
        self.assertIn("paused on 1 of 2 ranks", self.analyze(run)["notes"][0])

    def test_a_hidden_receive_is_not_taken_for_the_next_call(self):
        run = Run(900, 900).send(1, 0, 300, 100, 350).call(0, "Wait", 200, 210)
        found = self.analyze(run.call(0, "Wait", 400, 500))
        self.assertEqual(found["waits"], [])
        self.assertIn("completed 1 of the messages", found["notes"][0])

    def test_calls_that_hide_their_partner_are_named(self):
        found = self.analyze(Run(900, 900).call(0, "Win_wait", 100, 800, comm=0))
        self.assertIn("calls such as MPI_Win_wait", found["notes"][0])
