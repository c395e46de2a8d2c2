/* We use the PMIx that Open MPI has loaded and started, and link none. Its types are declared here
 * as the PMIx standard's binary interface fixes them, since an MPI may lack its header. */
#include "record/mpi/handshake/role_pmix.h"

#include "record/mpi/imports/import_slots.h"
#include "record/process/launcher.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { PMIX_BOOL = 1, PMIX_INT = 6, PMIX_GLOBAL = 3, PMIX_TIMEOUT = -24, PMIX_NOT_FOUND = -46 };

/* A launcher that hands out keys only on request gets this many of ours from a rank. */
enum { MOST_FETCHES = 256, FETCH_SECONDS = 2 };

static const char ROLE_KEY[512] = "mpelog.role";

struct pmix_proc {
    char namespace[256];
    uint32_t rank;
};

struct pmix_value {
    uint16_t type;
    union {
        bool flag;
        int integer;
        void *room[3];
    } data;
};

struct pmix_info {
    char key[512];
    uint32_t flags;
    struct pmix_value value;
};

static struct {
    int (*put)(uint8_t scope, const char *key, struct pmix_value *value);
    int (*get)(const struct pmix_proc *proc, const char *key, const struct pmix_info *info,
               size_t info_count, struct pmix_value **value);
} pmix;

static enum rank_role own_role;
static bool has_announced;

/* The copy that is built into Open MPI 4 has a prefix. */
static void *find_symbol(const char *name) {
    char prefixed[64];
    snprintf(prefixed, sizeof prefixed, "OPAL_MCA_PMIX3X_%s", name);
    void *symbol = dlsym(RTLD_DEFAULT, prefixed);
    symbol = symbol ? symbol : dlsym(RTLD_DEFAULT, name);
    dlerror(); /* not the program's error */
    return symbol;
}

bool pmix_is_running(void) {
#if defined(OPEN_MPI)
    int (*is_initialized)(void) = (int (*)(void))find_symbol("PMIx_Initialized");
    pmix.put = (__typeof__(pmix.put))find_symbol("PMIx_Put");
    pmix.get = (__typeof__(pmix.get))find_symbol("PMIx_Get");
    /* Version 1 has other types, and no queries. */
    return is_initialized && pmix.put && pmix.get && find_symbol("PMIx_Query_info_nb") &&
           getenv("PMIX_NAMESPACE") && is_initialized();
#else
    return false;
#endif
}

/* Open MPI opens most of its parts between connecting to the launcher and handing over its keys. */
static int (*open_framework)(void *framework, int flags);

static int announce_and_open(void *framework, int flags) {
    if (!has_announced && pmix_is_running())
        has_announced = pmix.put(PMIX_GLOBAL, ROLE_KEY,
                                 &(struct pmix_value){PMIX_INT, {.integer = (int)own_role}}) == 0;
    return open_framework(framework, flags);
}

void pmix_announce(enum rank_role role) {
    own_role = role;
    open_framework = (__typeof__(open_framework))find_symbol("mca_base_framework_open");
    if (open_framework)
        imports_hook("mca_base_framework_open", (void (*)(void))announce_and_open);
}

bool pmix_has_announced(void) {
    return has_announced;
}

/* Returns PMIx's status. */
static int get_role(int rank, const struct pmix_info *how, enum rank_role *role) {
    struct pmix_proc proc = {.rank = (uint32_t)rank};
    struct pmix_value *value = NULL;
    snprintf(proc.namespace, sizeof proc.namespace, "%s", getenv("PMIX_NAMESPACE"));
    int status = pmix.get(&proc, ROLE_KEY, how, 1, &value);
    if (status == 0 && value)
        *role = value->data.integer == ROLE_ALONE ? ROLE_ALONE : ROLE_SHAKES_HANDS;
    free(value);
    return status;
}

/* Usually Open MPI gathers all keys at each host. It can be told to fetch them only on request. */
static bool has_gathered_all_keys(void) {
    const bool *setting = find_symbol("opal_pmix_collect_all_data");
    return setting && *setting;
}

enum rank_role pmix_role_of(int rank) {
    static const struct pmix_info at_hand = {"pmix.optional", 0, {PMIX_BOOL, {.flag = true}}};
    static const struct pmix_info fetched = {
        "pmix.timeout", 0, {PMIX_INT, {.integer = FETCH_SECONDS}}};
    static int fetches;
    static bool has_missed_one;
    bool is_on_one_host = launcher_host_ranks().are_all;
    enum rank_role role = ROLE_UNKNOWN;
    if (get_role(rank, &at_hand, &role) == 0 || !has_announced)
        return role;
    if (has_gathered_all_keys() && (is_on_one_host || has_missed_one))
        return ROLE_UNTRACED;
    if (fetches++ >= MOST_FETCHES)
        return ROLE_UNKNOWN;
    /* A request for a key that a rank of this host lacks runs into its time limit. */
    int status = get_role(rank, &fetched, &role);
    if (status == 0)
        return role;
    fetches = MOST_FETCHES;
    has_missed_one = status == PMIX_NOT_FOUND ||
                     (status == PMIX_TIMEOUT && (is_on_one_host || has_gathered_all_keys()));
    return has_missed_one ? ROLE_UNTRACED : ROLE_UNKNOWN;
}
