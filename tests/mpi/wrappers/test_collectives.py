"""Collectives, one-sided calls and file I/O keep their place, partner and bytes."""

from cases import SharedLaunchTestCase, names_of
from harness import MPI

# The bytes of world ranks 0, 1 and 2, worked out from the arguments in collectives.c.
WITHIN_A_GROUP = {
    "Bcast": [20, 20, 20],
    "Reduce": [24, 24, 24],
    "Gather": [8, 8, 8],
    "Gatherv": [12, 8, 4],
    "Scatter": [8, 8, 24],
    "Scatterv": [12, 8, 24],
    "Barrier": [0, 0, 0],
    "Allreduce": [32, 32, 32],
    "Scan": [40, 40, 40],
    "Exscan": [48, 48, 48],
    "Allgather": [12, 12, 12],
    "Allgatherv": [12, 8, 4],
    "Alltoall": [24, 24, 24],
    "Alltoallv": [48, 36, 24],
    "Alltoallw": [48, 54, 24],
    "Reduce_scatter": [48, 48, 48],
    "Reduce_scatter_block": [72, 72, 72],
}
BETWEEN_GROUPS = {
    "Bcast": [0, 20, 20],
    "Reduce": [0, 24, 24],
    "Gather": [0, 8, 8],
    "Gatherv": [0, 28, 28],
    "Scatter": [0, 8, 8],
    "Scatterv": [0, 28, 28],
    "Barrier": [0, 0, 0],
    "Allreduce": [32, 32, 32],
    "Allgather": [12, 12, 20],
    "Alltoall": [8, 8, 16],
    "Alltoallv": [4, 8, 12],
    "Reduce_scatter": [32, 32, 32],
}
ROOTED = {"Bcast", "Reduce", "Gather", "Gatherv", "Scatter", "Scatterv"}
FORMS = ["blocking", "nonblocking"]
if MPI.standard >= (4, 0):
    FORMS += ["persistent", "large"]
elif MPI.name == "openmpi" and int(MPI.version.partition(".")[0]) >= 5:
    FORMS += ["persistent"]


def with_neighbors(degrees):
    gathered = [12 if degree else 0 for degree in degrees]
    each = {"Neighbor_alltoall": 8, "Neighbor_alltoallv": 12, "Neighbor_alltoallw": 6}
    volumes = {name: [size * degree for degree in degrees] for name, size in each.items()}
    return {"Neighbor_allgather": gathered, "Neighbor_allgatherv": gathered, **volumes}


def name_in(form, name):
    large = name if name == "Barrier" else f"{name}_c"
    names = {"nonblocking": f"I{name.lower()}", "persistent": f"{name}_init", "large": large}
    return f"MPI_{names.get(form, name)}"


def completed_ns(row):
    return int(row.columns["completed_ns"] or -1)


class Collectives(SharedLaunchTestCase):
    def start(self):
        return self.launch(3, self.build("collectives.c"))

    def is_broken_in_mpi(self, title):
        return title.split() in self.trace.printed("broken")

    def assert_volumes(self, setting, volumes, roots=None):
        found, wanted, comms = {}, {}, set()
        for form in FORMS:
            for name, sizes in volumes.items():
                title = f"{setting} {form} {name}"
                if self.is_broken_in_mpi(title):
                    continue
                rows = self.trace.case(title, kind="state", name=name_in(form, name))
                found[title] = sorted((row.rank, row.peer, row.bytes) for row in rows)
                wanted[title] = list(zip(range(3), roots if name in ROOTED else [None] * 3, sizes))
                comms |= {row.comm for row in rows}
        self.assertEqual(found, wanted)
        self.assertEqual(len(comms), 1)
        self.assertGreater(comms.pop(), 0)

    def test_roots_are_world_ranks_and_insignificant_arguments_are_not_read(self):
        self.assert_volumes("ordinary", WITHIN_A_GROUP, [2, 2, 2])

    def test_in_place(self):
        self.assert_volumes("in-place", WITHIN_A_GROUP, [2, 2, 2])

    def test_intercommunicator(self):
        self.assert_volumes("between", BETWEEN_GROUPS, [-2, 1, 1])

    def test_cartesian_neighbors(self):
        self.assert_volumes("ring", with_neighbors([2, 2, 2]))

    def test_graph_neighbors(self):
        self.assert_volumes("line", with_neighbors([1, 2, 1]))

    def test_directed_neighbors(self):
        self.assert_volumes("fan", with_neighbors([2, 1, 0]))

    def test_a_nonblocking_one_is_tied_to_its_wait(self):
        for name in WITHIN_A_GROUP:
            for rank in range(3):
                started, wait = self.trace.case(f"ordinary nonblocking {name}", rank=rank)
                self.assertEqual(completed_ns(started), wait.end_ns, started)

    def test_each_start_of_a_persistent_one_is_an_event(self):
        if "persistent" not in FORMS:
            self.skipTest("this MPI has no persistent collectives")
        for name, sizes in WITHIN_A_GROUP.items():
            title = f"ordinary persistent {name}"
            if self.is_broken_in_mpi(title):
                continue
            for rank in range(3):
                starts = self.trace.case(title, rank=rank, name="MPI_Start")
                waits = self.trace.case(title, rank=rank, name="MPI_Wait")
                events = self.trace.case(title, rank=rank, kind="event")
                self.assertEqual(
                    [(row.name, row.bytes, row.start_ns, completed_ns(row)) for row in events],
                    [
                        (f"MPI_{name}_init", sizes[rank], starts[turn].start_ns, waits[turn].end_ns)
                        for turn in range(2)
                    ],
                )


class Transfers(SharedLaunchTestCase):
    def start(self):
        return self.launch(2, self.build("transfers.c"))

    def test_operations_that_finish_at_once_keep_their_own_waits(self):
        rows = self.trace.case("out of order", rank=0)
        barrier, broadcast, reduction, _, _, wait, wait_all, wait_any = rows
        self.assertEqual(
            [completed_ns(row) for row in (barrier, broadcast, reduction)],
            [row.end_ns for row in (wait_any, wait, wait_all)],
        )

    def test_thousands_that_finish_at_once(self):
        *barriers, wait = self.trace.case("many", rank=0)
        self.assertEqual(len(barriers), 6000)
        self.assertEqual({completed_ns(row) for row in barriers}, {wait.end_ns})

    def test_the_test_that_succeeds_completes(self):
        for rank in range(2):
            barrier, *_, last_test = self.trace.case("tested", rank=rank)
            self.assertEqual(completed_ns(barrier), last_test.end_ns)

    def test_one_sided_calls_keep_window_target_and_bytes(self):
        for rank, other in [(0, 1), (1, 0)]:
            rows = [row for row in self.trace.case("window", rank=rank) if row.name != "MPI_Wait"]
            self.assertEqual(
                [(name, row.peer, row.bytes) for name, row in zip(names_of(rows), rows)],
                [
                    ("Win_allocate", None, None),
                    ("Win_fence", None, None),
                    ("Put", other, 12),
                    ("Get", other, 16),
                    ("Accumulate", other, 20),
                    ("Put", -2, 4),
                    ("Win_fence", None, None),
                    ("Win_lock", other, None),
                    ("Get_accumulate", other, 24),
                    ("Fetch_and_op", other, 4),
                    ("Compare_and_swap", other, 4),
                    ("Win_flush", other, None),
                    ("Rput", other, 4),
                    ("Rget", other, 8),
                    ("Raccumulate", other, 12),
                    ("Rget_accumulate", other, 16),
                    ("Win_unlock", other, None),
                    ("Win_free", None, None),
                ],
            )
        windows = {row.comm for row in self.trace.case("window") if row.name != "MPI_Wait"}
        self.assertEqual(len(windows), 1)
        self.assertGreater(windows.pop(), 0)

    def test_one_sided_requests_are_tied_to_their_waits(self):
        rows = self.trace.case("window", rank=0)
        started = [completed_ns(row) for row in rows if row.name.startswith("MPI_R")]
        waits = [row.end_ns for row in rows if row.name == "MPI_Wait"]
        self.assertEqual(started, waits[::-1])

    def test_file_calls_keep_name_and_bytes(self):
        for rank in range(2):
            *rows, wait, close = self.trace.case("file", rank=rank)
            self.assertEqual(
                list(zip(names_of(rows), (row.bytes for row in rows))),
                [
                    ("File_open", None),
                    ("File_write_at", 64),
                    ("File_read", 8),
                    ("File_write_ordered", 12),
                    ("File_set_view", None),
                    ("File_write_all", 64),
                    ("File_read_at_all_begin", 20),
                    ("File_read_at_all_end", None),
                    ("File_iread_at", 24),
                ],
            )
            self.assertEqual({row.text for row in [*rows, close]}, {"first, é.dat"})
            self.assertEqual(completed_ns(rows[-1]), wait.end_ns)

    def test_a_reused_file_handle_has_the_new_name(self):
        for rank, name in enumerate(["zero.dat", "one.dat"]):
            self.assertEqual(
                [row.text for row in self.trace.case("second file", rank=rank)], [name] * 3
            )
