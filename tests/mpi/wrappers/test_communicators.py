"""Communicators of every origin: one identity on all members, and the right world ranks."""

import concurrent.futures
import json
import unittest

from cases import has_sessions
from harness import select, traced
from ledger import Ledger, LedgerTestCase, on, without_requests

needs_sessions = unittest.skipUnless(has_sessions(), "this MPI has no sessions")
OUTSIDE = -3


def groups_of(comm):
    """The one or two groups of an entry of `info --json`, as tuples of world ranks."""

    def members(ranges):
        return tuple(
            each["first"] + each["stride"] * step
            for each in ranges
            for step in range(each["count"])
        )

    cut = comm["first_group_ranges"]
    return sorted(filter(None, [members(comm["ranges"][:cut]), members(comm["ranges"][cut:])]))


class CommunicatorTestCase(LedgerTestCase):
    def assert_listed(self, trace, ledger, family):
        """Each communicator named FAMILY/N is listed once, with its members. Returns the names."""
        expected = {
            name: sorted(tuple(map(int, group.split(","))) for group in groups)
            for _, (name, *groups) in ledger.lines["comm"]
            if name.startswith(f"{family}/")
        }
        listed = [comm for comm in trace.info["communicators"] if comm["name"] in expected]
        self.assertTrue(expected)
        self.assertCountEqual(
            [(comm["name"], comm["kind"], groups_of(comm)) for comm in listed],
            [(name, ["intra", "inter"][len(each) - 1], each) for name, each in expected.items()],
        )
        return list(expected)

    def assert_logged(self, trace, ledger, *families):
        for family in families:
            for name in self.assert_listed(trace, ledger, family):
                logged = without_requests(on(name, trace.messages))
                self.assert_same_messages(logged, on(name, ledger.messages))


class Constructors(CommunicatorTestCase):
    """One launch serves all of these."""

    outcome = None

    def setUp(self):
        super().setUp()
        if Constructors.outcome is None:
            Constructors.outcome = ()
            self.launch(4, *traced(self.build("constructors.c", "plain")), timeout=30)
            trace = self.read_trace("constructors.slog")
            Constructors.outcome = trace, Ledger(self.directory, "constructors")
        self.assertTrue(self.outcome, "the launch has failed in an earlier test")
        self.trace, self.ledger = self.outcome

    def check(self, *families):
        self.assert_logged(self.trace, self.ledger, *families)

    def test_dup(self):
        self.check("dup", "dup_with_info", "dup_self")

    def test_idup_stays_nonblocking(self):
        self.check("idup")

    def test_split(self):
        self.check("split", "split_again", "split_type")

    def test_create_and_create_group(self):
        self.check("create", "create_group")

    def test_topologies(self):
        self.check("cart", "cart_sub", "graph", "dist_graph", "dist_graph_adjacent")

    def test_intercommunicators(self):
        self.check("intercomm", "inter_dup", "inter_split", "inter_create", "merge")

    @needs_sessions
    def test_mpi_4_constructors(self):
        self.check("idup_with_info", "from_group", "from_groups")

    def test_reused_handles(self):
        self.check("reused")

    def test_freed_before_a_wildcard_receive_completes(self):
        self.check("freed_early")

    def test_made_while_some_ranks_are_paused(self):
        self.check("paused")

    def test_names(self):
        self.check("renamed")
        self.assertEqual(self.trace.comm_names[0], "MPI_COMM_WORLD")
        self.assertNotIn("first name", self.trace.comm_names.values())
        for name in ("renamed/0", 'named by rank 2, "alone"'):
            barriers = self.trace.states(name, name="MPI_Barrier")
            self.assertCountEqual([row.rank for row in barriers], range(4))

    def test_messages_are_ambiguous_on_one_made_through_pmpi(self):
        (name,) = self.assert_listed(self.trace, self.ledger, "unseen")
        flags = frozenset({"ambiguous"})
        self.assert_same_messages(
            without_requests(on(name, self.trace.messages)),
            [message._replace(flags=flags) for message in on(name, self.ledger.messages)],
        )


class Multitudes(LedgerTestCase):
    def test_100000_keep_memory_flat(self):
        count, program = 100_000, self.build("many_communicators.c", "plain")
        untraced = int(self.launch(1, program, count).stdout)
        growth = int(self.launch(1, *traced(program, count)).stdout)
        self.assertLess(growth - untraced, count, "a byte for each communicator")
        info = json.loads(self.tool("info", "many_communicators.slog", "--json").stdout)
        self.assertEqual(info["warnings"], [])
        self.assertEqual(info["run"]["messages"], count)
        self.assertEqual(
            sum(comm["name"] == "one of many" for comm in info["communicators"]), count
        )


@needs_sessions
class Sessions(CommunicatorTestCase):
    def test_rank_logs_stay_for_an_offline_merge(self):
        done = self.launch(2, *traced(self.build("sessions_only.c", "plain")), timeout=30)
        self.assertEqual(self.logs(), [])
        self.assertIn("mpelog merge", done.stderr)
        self.assertEqual(len(list(self.spool.glob("*/rank-*.clog"))), 2)
        self.tool("merge", self.spool, "-o", "sessions.slog")
        trace = self.read_trace("sessions.slog")
        self.assert_logged(trace, Ledger(self.directory, "sessions"), "whole", "reversed")
        for name in ("MPI_Session_init", "MPI_Session_finalize"):
            self.assertCountEqual([row.rank for row in select(trace.rows, name=name)], [0, 0, 1, 1])
        for rank in range(2):
            *_, third, _, first = select(trace.rows, name="MPI_Wait", rank=rank)
            barriers = select(trace.rows, name="MPI_Ibarrier", rank=rank)
            ends = [row.columns["completed_ns"] for row in barriers]
            self.assertEqual(ends, [str(first.end_ns), str(third.end_ns)])


class OtherJobs(CommunicatorTestCase):
    def setUp(self):
        super().setUp()
        # Open MPI's shared memory does not reach from one job to another.
        self.environment.update(OMPI_MCA_btl="self,tcp", OMPI_MCA_btl_tcp_if_include="lo")

    def launch_connecting(self, way):
        def run(link):
            # Some MPIs fail at this by hanging.
            program = self.build("other_jobs.c", link)
            return self.launch(2, "timeout", 20, program, way, status=None, timeout=40)

        done = run("shared")
        if done.returncode != 0:
            if run("plain").returncode != 0:
                self.skipTest("this MPI cannot connect processes, traced or not")
            self.fail(done.stderr)

    def check_spawn(self, way):
        self.launch_connecting(way)
        self.assertEqual(self.logs(), ["other_jobs-2.slog", "other_jobs.slog"])
        for log, job in zip(self.logs(), ("child", way)):
            trace = self.read_trace(log)
            inside = without_requests(on("MPI_COMM_WORLD", trace.messages))
            self.assert_same_messages(inside, Ledger(self.directory, job).messages)
            outside = [each for each in trace.messages if each.comm != "MPI_COMM_WORLD"]
            ends = (0, OUTSIDE), (OUTSIDE, 0)
            self.assertCountEqual(
                [
                    (each.sender, each.receiver, each.tag, each.bytes, each.flags)
                    for each in outside
                ],
                [(*pair, tag, 4 * tag, {"unmatched"}) for pair in ends for tag in (1, 2, 3)],
            )
            self.assertEqual(trace.warnings["unmatched_sends"], 3)
            self.assertEqual(trace.warnings["unmatched_receives"], 3)
            bridges = [comm for comm in trace.info["communicators"] if comm["kind"] == "inter"]
            self.assertEqual(list(map(groups_of, bridges)), [[(OUTSIDE, OUTSIDE), (0, 1)]] * 2)

    def test_spawned_and_connected_job_has_its_own_log(self):
        self.check_spawn("spawn")

    def test_spawn_multiple(self):
        self.check_spawn("spawn_multiple")

    def test_ranks_of_one_job_that_connect_or_join_still_pair(self):
        self.launch_connecting("halves")
        trace, ledger = self.read_trace("other_jobs.slog"), Ledger(self.directory, "halves")
        self.assert_logged(trace, ledger, "connected", "joined")

    def test_concurrent_job_of_the_same_name_has_its_own_log(self):
        program = self.build("other_jobs.c")

        def run(ranks, own, other):
            # Launchers that start at once must not share their scratch directory.
            scratch = self.spool.parent / own
            scratch.mkdir()
            command = [*self.launcher(), "-n", ranks, program, "meet", own, other]
            self.execute(*command, env={"TMPDIR": scratch}, timeout=30)

        with concurrent.futures.ThreadPoolExecutor() as pool:
            list(pool.map(run, (1, 2), ("one", "two"), ("two", "one")))
        self.assertEqual(self.logs(), ["other_jobs-2.slog", "other_jobs.slog"])
        self.assertCountEqual([len(self.read_trace(log).messages) for log in self.logs()], [1, 4])
