"""Which calls are wrapped, and which of them are logged."""

import re
import shutil
import sys
from pathlib import Path

from cases import mpi_libraries_of, names_of, symbols_of
from harness import MPI, MPICC, PREFIX, ROOT, MpiTestCase, select, traced

sys.path.insert(0, str(ROOT / "wrappers/generator"))
import prototypes  # noqa: E402
import table  # noqa: E402
import write_wrappers  # noqa: E402

UNWRAPPED = re.compile(
    r"MPI_(T_.*|Wtime|Wtick|Aint_add|Aint_diff|.*_((c|f|f08)2(c|f|f08)|toint|fromint))"
)


class Wrappers(MpiTestCase):
    def test_each_function_of_the_mpi_library_is_wrapped(self):
        [library] = mpi_libraries_of(self.build("greet.c", "plain"))
        (self.directory / "header.c").write_text("#include <mpi.h>\n")
        declared = set(re.findall(r"\w+", self.execute(MPICC, "-E", "header.c").stdout))
        offered = {name[1:] for name in symbols_of(library) & declared if name.startswith("PMPI_")}
        ours = symbols_of(next(PREFIX.glob(f"lib/libmpelog-{MPI.name}.so.*")))
        self.assertGreater(len(offered), 350)
        self.assertEqual(
            {name for name in ours if name.startswith("MPI_")},
            {name for name in offered if not UNWRAPPED.fullmatch(name)},
        )

    def test_each_function_that_moves_data_has_a_meaning(self):
        functions = write_wrappers.wrapped_functions(MPICC)
        self.assertEqual([function.name for function in functions if function.lacks_meaning], [])

    def test_a_new_function_that_moves_data_is_noticed(self):
        header = "int PMPI_Fling(const void *data, int count, MPI_Datatype type, MPI_Comm comm);"
        [function] = table.join(prototypes.parse(header), table.read_rows())
        self.assertEqual((function.row.family, function.lacks_meaning), ("other", True))


class Selection(MpiTestCase):
    DEFAULT = ["Init", "Send", "Barrier", "Allreduce", "Finalize"]

    def assert_selects(self, wanted, **env):
        done = self.launch(2, self.build("selection.c"), env=env)
        rows = self.read_log()
        self.assertEqual(names_of(select(rows, kind="state", rank=0)), wanted)
        return done, select(rows, kind="message")

    def test_queries_are_off_by_default(self):
        self.assert_selects(self.DEFAULT)

    def test_a_list_of_queries_adds_them(self):
        self.assert_selects(["Init", "Comm_size", *self.DEFAULT[1:]], MPE_INCLUDE="MPI_Comm_size")

    def test_any_other_list_replaces_the_default(self):
        wanted = ["Comm_rank", "Barrier", "Allreduce"]
        _, messages = self.assert_selects(wanted, MPE_INCLUDE="collective, comm_r*")
        self.assertEqual(messages, [])

    def test_exclusion_wins(self):
        wanted = ["Comm_rank", "Comm_size", "Send", "Barrier"]
        self.assert_selects(wanted, MPE_INCLUDE="all", MPE_EXCLUDE="environment,MPI_All*")

    def test_a_message_is_kept_if_one_of_its_ends_is(self):
        _, messages = self.assert_selects(["Send"], MPE_INCLUDE="p2p", MPE_EXCLUDE="receive")
        self.assertEqual([(row.bytes, row.flags - {"repaired"}) for row in messages], [(4, set())])

    def test_unknown_words_get_one_warning_each(self):
        done, _ = self.assert_selects(self.DEFAULT, MPE_INCLUDE="colective", MPE_EXCLUDE="Sned*")
        self.assertEqual(done.stderr.count("MPE_INCLUDE: 'colective'"), 1)
        self.assertEqual(done.stderr.count("MPE_EXCLUDE: 'Sned*'"), 1)

    def test_pcontrol_pauses_and_later_messages_still_pair(self):
        self.launch(2, self.build("selection.c"), "pause")
        rows = self.read_log()
        sender, receiver = (select(rows, kind="state", rank=rank)[4:] for rank in range(2))
        self.assertEqual(names_of(sender), ["Pcontrol", "Pcontrol", "Send", "Bcast", "Pcontrol"])
        self.assertEqual(
            names_of(receiver), ["Pcontrol", "Pcontrol", "Recv", "Recv", "Bcast", "Pcontrol"]
        )
        self.assertEqual(
            [(row.bytes, row.end_ns) for row in select(rows, kind="message")[1:]],
            [(12, receiver[2].end_ns), (16, receiver[3].end_ns)],
        )
        self.assertEqual((sender[3].comm, sender[3].peer), (receiver[4].comm, 1))


class CallsOfMpiItself(MpiTestCase):
    CALLS = ["Init", "Comm_rank", "Type_vector", "Type_commit", "File_open", "File_set_view"]
    CALLS += ["File_write_all", "File_iread_at", "Wait", "File_close", "Type_free", "Finalize"]

    def assert_logs(self, wanted, component="^ompio", **env):
        env = {"MPE_INCLUDE": "all", "OMPI_MCA_io": component, **env}
        self.launch(2, self.build("shared_file.c"), env=env)
        rows = self.read_log()
        self.assertEqual([names_of(select(rows, rank=rank)) for rank in range(2)], [wanted] * 2)

    def test_romio(self):
        self.assert_logs(self.CALLS)

    def test_romio_inside_calls_that_are_not_logged(self):
        wanted = [name for name in self.CALLS if not re.match("File|Wait|Finalize", name)]
        self.assert_logs(wanted, MPE_EXCLUDE="io,wait,Finalize")

    def test_open_mpis_own_io(self):
        if MPI.name != "openmpi":
            self.skipTest("needs Open MPI")
        self.assert_logs(self.CALLS, "ompio")


class Hpcc(MpiTestCase):
    # Each line's first word counts: one problem of order 64 in blocks of 16, on a 1 x 2 grid.
    INPUT = "- - HPL.out 8 1 64 1 16 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 64 0 16"

    def test_its_checks_pass_and_each_message_is_matched(self):
        hpcc = shutil.which("hpcc")
        if not hpcc or not Path(mpi_libraries_of(hpcc)[0]).samefile(
            mpi_libraries_of(self.build("greet.c", "plain"))[0]
        ):
            self.skipTest("the system has no hpcc for this MPI")
        (self.directory / "hpccinf.txt").write_text(self.INPUT.replace(" ", "\n") + "\n")
        self.launch(2, *traced(hpcc))
        report = (self.directory / "hpccoutf.txt").read_text()
        self.assertIn("\nHPL_N=64\n", report)
        self.assertIn("\nSuccess=1\n", report)
        self.assertNotIn("FAILED", report)
        messages = select(self.read_log(), kind="message")
        self.assertGreater(len(messages), 1000)
        self.assertEqual([row for row in messages if row.flags - {"repaired"}], [])
