/* The answers are those of the MPI standard. */
#include "base/array.h"
#include "model/mpi_calls.h"
#include "tests/unit/suite.h"

#define FAMILY(name) .family = MPELOG_FAMILY_##name
#define WAITS(whom) .waits_for = WAITS_FOR_##whom
#define NONBLOCKING .form = FORM_NONBLOCKING
#define PERSISTENT .form = FORM_PERSISTENT

static const struct {
    const char *name;
    struct call_info info;
} known[] = {
    {"MPI_Init_thread", {FAMILY(ENVIRONMENT), WAITS(UNKNOWN), .does = DOES_INIT}},
    {"MPI_Session_init", {FAMILY(ENVIRONMENT), WAITS(UNKNOWN), .does = DOES_SESSION_INIT}},
    {"MPI_Comm_attach_buffer_c", {FAMILY(ENVIRONMENT)}},
    {"MPI_Comm_iflush_buffer", {FAMILY(ENVIRONMENT), WAITS(UNKNOWN), NONBLOCKING}},
    {"MPI_Send_c", {FAMILY(SEND), WAITS(RECEIVER)}},
    {"MPI_Issend",
     {FAMILY(SEND), WAITS(RECEIVER), NONBLOCKING, .send_mode = SEND_MODE_SYNCHRONOUS}},
    {"MPI_Bsend_init_c", {FAMILY(SEND), PERSISTENT, .send_mode = SEND_MODE_BUFFERED}},
    {"MPI_Precv_init",
     {FAMILY(RECEIVE), WAITS(SENDER), PERSISTENT, .send_mode = SEND_MODE_PARTITIONED}},
    {"MPI_Mrecv", {FAMILY(RECEIVE)}},
    {"MPI_Iprobe", {FAMILY(TEST), WAITS(SENDER), .does = DOES_PROBE}},
    {"MPI_Waitsome", {FAMILY(WAIT), WAITS(ANY_REQUEST)}},
    {"MPI_Test_cancelled", {FAMILY(QUERY)}},
    {"MPI_Request_free", {FAMILY(REQUEST)}},
    {"MPI_Ibcast_c", {FAMILY(COLLECTIVE), WAITS(ROOT), NONBLOCKING, .does = DOES_BCAST}},
    {"MPI_Gatherv_init",
     {FAMILY(COLLECTIVE), WAITS(ALL_AT_ROOT), PERSISTENT, .does = DOES_GATHERV,
      .has_varying_counts = true}},
    {"MPI_Exscan", {FAMILY(COLLECTIVE), WAITS(LOWER_RANKS), .does = DOES_EXSCAN}},
    {"MPI_Ineighbor_alltoallw", {FAMILY(COLLECTIVE), WAITS(NEIGHBORS), NONBLOCKING}},
    {"MPI_Reduce_local", {FAMILY(DATATYPE)}},
    {"MPI_Comm_idup_with_info", {FAMILY(COMMUNICATOR), WAITS(ALL_MEMBERS), NONBLOCKING}},
    {"MPI_Comm_create_keyval", {FAMILY(COMMUNICATOR)}},
    {"MPI_Dist_graph_create_adjacent", {FAMILY(COMMUNICATOR), WAITS(ALL_MEMBERS)}},
    {"MPI_Dist_graph_neighbors", {FAMILY(QUERY)}},
    {"MPI_Rget_accumulate",
     {FAMILY(ONE_SIDED), WAITS(UNKNOWN), NONBLOCKING, .does = DOES_GET_ACCUMULATE}},
    {"MPI_Win_wait", {FAMILY(ONE_SIDED), WAITS(UNKNOWN)}},
    {"MPI_Win_set_attr", {FAMILY(ONE_SIDED)}},
    {"MPI_File_open", {FAMILY(IO), WAITS(ALL_MEMBERS), .order = ORDER_OF_OBJECTS}},
    {"MPI_File_write_at", {FAMILY(IO), .does = DOES_WRITE}},
    {"MPI_File_iread_at_all_c", {FAMILY(IO), WAITS(SOME_MEMBERS), NONBLOCKING, .does = DOES_READ}},
    {"MPI_Info_create", {FAMILY(OTHER)}},
    {"MPI_\xff\xfe", {FAMILY(OTHER)}},
    {"", {FAMILY(OTHER)}},
    /* As MPE1 names them. */
    {"ISEND", {FAMILY(SEND), WAITS(RECEIVER), NONBLOCKING}},
    {"REDUCE_SCATTER",
     {FAMILY(COLLECTIVE), WAITS(ALL_MEMBERS), .does = DOES_REDUCE_SCATTER,
      .has_varying_counts = true}},
    {"GROUP_TRANSLATE", {FAMILY(QUERY)}}};

START_TEST(calls_mean_what_the_standard_says) {
    struct call_info found = call_info_named(known[_i].name), wanted = known[_i].info;
    ck_assert_msg(found.family == wanted.family && found.waits_for == wanted.waits_for &&
                      found.does == wanted.does && found.form == wanted.form &&
                      found.send_mode == wanted.send_mode && found.order == wanted.order &&
                      found.has_varying_counts == wanted.has_varying_counts,
                  "%s", known[_i].name);
}
END_TEST

START_TEST(only_the_forms_of_one_call_share_an_id) {
    uint16_t id = call_info_named("MPI_Neighbor_allgather").id;
    ck_assert_uint_eq(call_info_named("MPI_Ineighbor_allgather").id, id);
    ck_assert_uint_eq(call_info_named("MPI_Neighbor_allgather_init_c").id, id);
    ck_assert_uint_ne(call_info_named("MPI_Neighbor_allgatherv").id, id);
}
END_TEST

START_TEST(a_state_of_the_program_is_no_call_whatever_its_name) {
    mpelog_name name = {.family = MPELOG_FAMILY_USER, .text = "MPI_Barrier"};
    ck_assert_uint_eq(call_info_of(&name).waits_for, WAITS_FOR_NOBODY);
}
END_TEST

START_TEST(a_collective_of_a_later_version_may_wait_for_anyone) {
    mpelog_name name = {.family = MPELOG_FAMILY_COLLECTIVE, .text = "MPI_Shuffle"};
    ck_assert_uint_eq(call_info_of(&name).waits_for, WAITS_FOR_UNKNOWN);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("mpi_calls");
    tcase_add_loop_test(cases, calls_mean_what_the_standard_says, 0, COUNT_OF(known));
    tcase_add_test(cases, only_the_forms_of_one_call_share_an_id);
    tcase_add_test(cases, a_state_of_the_program_is_no_call_whatever_its_name);
    tcase_add_test(cases, a_collective_of_a_later_version_may_wait_for_anyone);
    return suite_main("mpi_calls", cases);
}
