/* Knows MPI's calls by their names, as the tool has no MPI and no wrappers to ask. A test holds
 * this table against wrappers/calls.txt. */
#include "import/mpe/importer.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

/* MPE1 gives its lowest numbers to the collectives. */
enum { LAST_COLLECTIVE_NUMBER = 32 };

/* The first that fits counts. A "+" also stands for the nonblocking and persistent forms. */
static const struct {
    enum mpelog_family family;
    const char *patterns;
} rows[] = {
    {MPELOG_FAMILY_ENVIRONMENT,
     "Init Init_thread Finalize Pcontrol Session_init Session_finalize *_create_errhandler Abort "
     "Alloc_mem Free_mem Buffer_* *tach_buffer *flush_buffer"},
    {MPELOG_FAMILY_SEND, "+Send +[BSRP]send +Sendrecv* Pready*"},
    {MPELOG_FAMILY_RECEIVE, "+Recv +[MP]recv Probe Mprobe"},
    {MPELOG_FAMILY_WAIT, "Wait Waitany Waitall Waitsome"},
    {MPELOG_FAMILY_TEST,
     "Test Testany Testall Testsome Request_get_status* Iprobe Improbe Parrived"},
    {MPELOG_FAMILY_REQUEST, "Start Startall Request_free Cancel Grequest_*"},
    {MPELOG_FAMILY_COLLECTIVE,
     "+Barrier +Bcast +Reduce +Allreduce +Scan +Exscan +Gather +Gatherv +Scatter +Scatterv "
     "+Allgather* +Alltoall* +Reduce_scatter* +Neighbor_all*"},
    {MPELOG_FAMILY_QUERY,
     "Initialized Finalized Query_thread Is_thread_main Get_version Get_library_version "
     "Get_processor_n* Get_count Get_elements* Get_address Address Test_cancelled Status_* "
     "Error_class Error_string Op_commutative Dims_create Topo_test Abi_* Get_hw_resource_info "
     "Comm_rank Comm_size Comm_remote_siz* Comm_test_inter Comm_compare Comm_get_* Attr_get "
     "Group_rank Group_size Group_compare Group_translate* Errhandler_get Info_get* Cart_get "
     "Cart_rank Cart_coords Cart_shift Cartdim_get Graph_get Graphdims_get *raph_neighbors* "
     "Type_size* Type_get_* Type_extent Type_[lu]b Type_match_size Pack_size Pack_external_size "
     "Win_get_* Win_shared_query Session_get_* File_get_amode File_get_atomicity "
     "File_get_errhandler File_get_byte_offset File_get_group File_get_info File_get_position "
     "File_get_type_extent"},
    {MPELOG_FAMILY_COMMUNICATOR,
     "Comm_* Group_* Cart_* Graph_* Dist_graph_create* Intercomm_* Attr_* Keyval_* *_port "
     "Publish_name Unpublish_name Lookup_name"},
    {MPELOG_FAMILY_DATATYPE, "Type_* Op_* Pack* Unpack* Reduce_local"},
    {MPELOG_FAMILY_ONE_SIDED, "Put Get Accumulate Get_accumulate Rput Rget Raccumulate "
                              "Rget_accumulate Fetch_and_op Compare_and_swap Win_*"},
    {MPELOG_FAMILY_IO, "File_* Register_datarep"}};

static bool fits(const char *call, const char *pattern, int size) {
    static const char *const forms[][2] = {{"", ""}, {"I", ""}, {"", "_init"}};
    bool has_forms = *pattern == '+';
    if (isupper((unsigned char)*pattern) && *pattern != *call)
        return false;
    for (size_t form = 0; form < (has_forms ? COUNT_OF(forms) : 1); form++)
        for (int is_large = 0; is_large < 2; is_large++) {
            char glob[64];
            snprintf(glob, sizeof glob, "%s%.*s%s%s", forms[form][0], size - has_forms,
                     pattern + has_forms, forms[form][1], is_large ? "_c" : "");
            if (fnmatch(glob, call, FNM_CASEFOLD) == 0)
                return true;
        }
    return false;
}

static uint32_t family_of_call(const char *call) {
    for (size_t index = 0; index < COUNT_OF(rows); index++)
        for (const char *pattern = rows[index].patterns; *pattern;) {
            size_t size = strcspn(pattern, " ");
            if (fits(call, pattern, (int)size))
                return rows[index].family;
            pattern += size + (pattern[size] == ' ');
        }
    return MPELOG_FAMILY_OTHER;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

uint32_t import_family(const char *name, int32_t number, bool is_state) {
    if (number >= IMPORT_FIRST_USER_NUMBER)
        return MPELOG_FAMILY_USER;
    if (starts_with(name, "MPI_"))
        return family_of_call(name + strlen("MPI_"));
    if (starts_with(name, "MPE_") || starts_with(name, "CLOG_") || starts_with(name, "mpelog "))
        return MPELOG_FAMILY_TRACER;
    /* MPE1 logs MPI_Send as SEND. */
    if (!is_state || name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")])
        return MPELOG_FAMILY_USER;
    uint32_t family = family_of_call(name);
    bool has_fitting_number = family == MPELOG_FAMILY_COLLECTIVE
                                  ? number < LAST_COLLECTIVE_NUMBER
                                  : number >= LAST_COLLECTIVE_NUMBER || starts_with(name, "OP_");
    return family != MPELOG_FAMILY_OTHER && has_fitting_number ? family : MPELOG_FAMILY_USER;
}
