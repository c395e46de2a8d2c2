#include "analysis/deadlock/calls.h"

#include "base/array.h"
#include "model/record.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WAY(how)                                                                                   \
    { .way = (how) }
#define MEETING(how, whom, where)                                                                  \
    { .way = (how), .reach = (whom), .order = (where) }

/* Names lack "MPI_" and "_c". The first row that fits counts. What fits none is local,
 * but for the families that have calls which wait for unknown ranks. */
static const struct {
    const char *globs;
    struct call_rule rule;
} calls[] = {
    {"Send Ssend Rsend Sendrecv Sendrecv_replace", WAY(SENDS)},
    {"Recv Probe Mprobe", WAY(RECEIVES)},
    {"Wait Waitall", WAY(WAITS_FOR_ALL)},
    {"Waitany Waitsome", WAY(WAITS_FOR_ANY)},
    {"Iprobe Improbe", WAY(PROBES)},
    {"Test Testall Testany Testsome Request_get_status* Parrived", WAY(TESTS)},
    {"Win_test", WAY(TESTS_EPOCH)},
    {"Finalize", MEETING(MEETS, ALL_MEMBERS, IN_WORLD)},
    {"Comm_idup*", MEETING(STARTS_MEETING, ALL_MEMBERS, IN_COMM)},
    {"Comm_dup* Comm_split* Comm_create Cart_create Cart_sub *raph_create* Intercomm_merge "
     "Win_fence Win_free",
     MEETING(MEETS, ALL_MEMBERS, IN_COMM)},
    {"Comm_create_group Comm_create_from_group Intercomm_create_from_groups",
     MEETING(MEETS, ALL_MEMBERS, FIRST_IN_COMM)},
    {"Intercomm_create", MEETING(MEETS, REMOTE_LEADER, IN_COMM)},
    {"Comm_spawn* Comm_accept Comm_connect", MEETING(MEETS, ANOTHER_JOB, IN_COMM)},
    {"Win_create Win_create_dynamic Win_allocate* File_open",
     MEETING(MEETS, ALL_MEMBERS, AMONG_OBJECTS)},
    {"File_i*_all", MEETING(STARTS_MEETING, SOME_MEMBERS, IN_COMM)},
    {"File_*_all File_*_ordered File_*_begin File_set_view File_set_size File_set_atomicity "
     "File_preallocate File_seek_shared File_close Comm_disconnect",
     MEETING(MEETS, SOME_MEMBERS, IN_COMM)},
    {"Comm_free File_*_end", MEETING(MEETS, MAYBE_NONE, IN_COMM)},
    {"Comm_set_info Win_set_info File_set_info File_sync",
     MEETING(MEETS, MAYBE_NONE, AMONG_ITS_LIKE)},
    {"Comm_join File_*_shared", WAY(UNFOLLOWED)},
    {"Abort Pcontrol *_mem *_errhandler *_attr *_keyval *_set_name *attach* Win_detach Win_sync",
     WAY(LOCAL)}};

static const struct {
    const char *globs;
    enum reach reach;
} collectives[] = {{"Bcast Scatter Scatterv", FROM_ROOT},
                   {"Reduce Gather Gatherv", TO_ROOT},
                   {"Barrier Allreduce Allgather Alltoall Reduce_scatter_block", ALL_MEMBERS}};

static bool fits(const char *globs, const char *call) {
    for (size_t length; *(globs += strspn(globs, " ")); globs += length) {
        char glob[32];
        length = strcspn(globs, " ");
        snprintf(glob, sizeof glob, "%.*s", (int)length, globs);
        if (fnmatch(glob, call, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

static bool cut_ending(char *call, const char *ending) {
    char *found = strrchr(call, '_');
    if (!found || strcmp(found, ending) != 0)
        return false;
    *found = '\0';
    return true;
}

static struct call_rule rule_of_collective(char *call) {
    bool is_nonblocking = *call == 'I';
    struct call_rule rule = MEETING(is_nonblocking ? STARTS_MEETING : MEETS, SOME_MEMBERS, IN_COMM);
    rule.is_persistent = cut_ending(call, "_init");
    for (size_t row = 0; row < COUNT_OF(collectives); row++)
        if (fits(collectives[row].globs, call + is_nonblocking))
            rule.reach = collectives[row].reach;
    return rule;
}

static struct call_rule rule_of(const mpelog_name *name) {
    if (name->family == MPELOG_FAMILY_TRACER)
        return (struct call_rule)WAY(strstr(name->text, "sync_clocks") ? UNFOLLOWED : LOCAL);
    if (!is_mpi_family(name->family))
        return (struct call_rule)WAY(LOCAL);
    char call[64];
    snprintf(call, sizeof call, "%s", name->text + (strncmp(name->text, "MPI_", 4) == 0 ? 4 : 0));
    cut_ending(call, "_c");
    if (name->family == MPELOG_FAMILY_COLLECTIVE)
        return rule_of_collective(call);
    for (size_t row = 0; row < COUNT_OF(calls); row++)
        if (fits(calls[row].globs, call))
            return calls[row].rule;
    bool may_wait = name->family == MPELOG_FAMILY_ONE_SIDED ||
                    name->family == MPELOG_FAMILY_ENVIRONMENT || name->family == MPELOG_FAMILY_WAIT;
    return (struct call_rule)WAY(may_wait ? UNFOLLOWED : LOCAL);
}

struct call_rule *rules_of_calls(mpelog_file *log) {
    uint32_t count = mpelog_name_count(log);
    struct call_rule *rules = calloc((size_t)count + 1, sizeof *rules);
    for (uint32_t name = 0; rules && name < count; name++)
        rules[name] = rule_of(mpelog_name_at(log, name));
    return rules;
}
