"""MPE's files that do not describe the MPI calls in them."""

import re
import struct

from mpe_files import BODIES, SAMPLES, STATE, Clog2, ImportCase, clog_record, needs_samples

COMM_INIT = -10
# The slots at both ends of each of MPE2's lists, and some between. A start is twice its slot.
SLOTS = {
    0: "MPI_Allgather collective",
    18: "MPI_Attr_put communicator",
    28: "MPI_Comm_split communicator",
    29: "MPI_Comm_test_inter query",
    41: "MPI_Group_union communicator",
    57: "MPI_Address query",
    79: "MPI_Rsend_init send",
    91: "MPI_Testsome test",
    103: "MPI_Type_vector datatype",
    105: "MPI_Wait wait",
    125: "MPI_Cart_sub communicator",
    128: "MPI_File_open io",
    154: "MPI_File_get_byte_offset query",
    175: "MPI_File_get_type_extent query",
    179: "MPI_File_sync io",
    185: "MPI_Put one-sided",
    198: "MPI_Win_wait one-sided",
    209: "MPI_Comm_get_name query",
    214: "MPI_Unpublish_name communicator",
    216: "MPI_Dist_graph_create communicator",
    222: "MPI_Imrecv receive",
    228: "MPI_Comm_get_info query",
    252: "MPE_Imrecv_waited tracer",
}
UNUSED_SLOTS = {126, 127, 180, 199, 200, 217, *range(229, 250), *range(253, 300)} - {280}


def with_wrappers(numbers):
    file = Clog2()
    for us, number in enumerate([COMM_INIT, *numbers]):
        file.event(us, 0, number)
    return file


def without_calls(data):
    """The same CLOG2 file, with each description of a built-in state moved to unused numbers."""
    data = bytearray(data)
    block_size = int(re.search(rb"block_size=\0(\d+)", data)[1])
    for block in range(1024, len(data) - block_size + 1, block_size):
        at = block
        while (kind := struct.unpack_from(">i", data, at + 20)[0]) >= STATE:
            if kind == STATE and struct.unpack_from(">i", data, at + 24)[0] < 300:
                struct.pack_into(">3i", data, at + 24, 999, 9000, 9001)
            at += 24 + struct.calcsize(">" + BODIES[kind])
    return bytes(data)


class Mpe2(ImportCase):
    def test_every_slot_has_its_call_or_is_counted(self):
        self.write("a", with_wrappers(range(600)).to_bytes())
        states = [line.replace("one_sided", "one-sided") for line in self.states("name family")]
        self.assertEqual({slot: states[slot] for slot in SLOTS}, SLOTS)
        unknown = {slot for slot, line in enumerate(states) if line.endswith(" user")}
        self.assertEqual(unknown, UNUSED_SLOTS)
        self.assertEqual(len(set(states)), 300)
        self.assertEqual(self.warnings("a"), {"unknown_numbers": len(UNUSED_SLOTS)})

    def states(self, keys):
        return self.columns("a", keys, "state")

    def test_a_call_may_share_a_number_with_the_program(self):
        file = with_wrappers([1, 2, 3, 4, 4, 5])
        file.state(1, 2, b"Broadcast")
        file.state(3, 4, b"Compute")
        self.write("a", file.to_bytes())
        self.assertEqual(
            self.states("name flags"),
            ["Broadcast -", "Compute ambiguous", "MPI_Allreduce ambiguous"],
        )

    def test_mpi_comm_split_keeps_its_name_where_mpe_gives_it_another(self):
        file = with_wrappers([56, 57])
        file.state(56, 57, b"MPI_Comm_split_type", identity=28)
        self.write("a", file.to_bytes())
        self.assertEqual(self.states("name"), ["MPI_Comm_split"])

    def test_the_programs_own_numbers_do_not_become_calls(self):
        described, unwrapped = with_wrappers([160, 161, 10, 11]), Clog2()
        described.state(160, 161, b"MPI_Send", identity=80)
        for number in (10, 11):
            unwrapped.event(number, 0, number)
        for file in (described, unwrapped):
            self.write("a", file.to_bytes())
            self.assertEqual(self.columns("a", "name")[-2:], ["event 10", "event 11"])
            self.assertEqual(self.warnings("a"), {"unknown_numbers": 2})

    @needs_samples
    def test_real_files_read_the_same_without_their_descriptions(self):
        for name in ("ring", "communicators", "threads", "small-blocks"):
            path = SAMPLES / "clog2" / f"{name}.clog2"
            keys = "kind name family rank start_ns end_ns peer bytes end_text"
            whole = self.columns(path, keys)
            stripped = self.write("a", without_calls(path.read_bytes()))
            self.assertEqual(self.columns(stripped, keys), whole)


class Mpe1(ImportCase):
    # Number and data. The wrappers count their events, and this program gives its own a 0.
    EVENTS = [(211, 1), (212, 2), (13, 0), (14, 0), (211, 3), (212, 4), (11, 1), (12, 2)]
    EVENTS += [(77, 1)]
    RECORDS = ["WAIT wait", "event 13 user", "event 14 user", "WAIT wait", "BARRIER collective"]
    RECORDS += ["event 77 user"]

    def test_clog_and_alog(self):
        clog = b"".join(
            clog_record(us, 1, 0, "4i16s", number, data, 0, 0, b"")
            for us, (number, data) in enumerate(self.EVENTS)
        )
        alog = "".join(f"{n} 0 0 {data} 0 {us}\n" for us, (n, data) in enumerate(self.EVENTS))
        for content in ((clog + clog_record(9, -2, 0)).ljust(1024, b"\0"), alog):
            self.assertEqual(self.columns(self.write("a", content), "name family"), self.RECORDS)
            self.assertEqual(self.warnings("a"), {"unknown_numbers": 3})

    @needs_samples
    def test_a_real_file_that_is_cut_before_its_descriptions(self):
        path = SAMPLES / "clog" / "fpilog.clog"
        data = path.read_bytes()
        self.write("a", data[: data.index(b"BARRIER") - 64])
        keys = "kind name family rank start_ns end_ns peer bytes"
        self.assertEqual(self.columns("a", keys, complaint="cut short"), self.columns(path, keys))
