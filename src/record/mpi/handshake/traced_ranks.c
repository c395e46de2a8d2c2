#include "record/mpi/handshake/traced_ranks.h"

#include "record/mpi/handshake/role_locks.h"
#include "record/mpi/handshake/role_pmix.h"
#include "record/process/launcher.h"
#include "settings/settings.h"

static enum rank_role own_role;
static bool holds_lock;

void traced_ranks_announce(bool shakes_hands_in_init) {
    static struct settings settings;
    if (own_role != ROLE_UNKNOWN)
        return;
    settings_read(&settings, NULL);
    if (!settings.alone && !shakes_hands_in_init)
        return;
    own_role = settings.alone ? ROLE_ALONE : ROLE_SHAKES_HANDS;
    pmix_announce(own_role);
    holds_lock = role_locks_announce(own_role);
}

/* The ranks whose roles can be looked up, and how. */
struct role_lookup {
    enum rank_role (*role_of)(int index);
    int count, own;
    bool has_announced;
};

static struct role_lookup choose_lookup(int rank, int ranks) {
    struct host_ranks host = launcher_host_ranks();
    if (pmix_is_running())
        return (struct role_lookup){pmix_role_of, ranks, rank, pmix_has_announced()};
    if (host.count > ranks)
        return (struct role_lookup){0};
    return (struct role_lookup){role_locks_role_of, host.count, host.own, holds_lock};
}

struct traced_ranks traced_ranks_find(int rank, int ranks) {
    struct role_lookup lookup = choose_lookup(rank, ranks);
    struct traced_ranks found = {.all_shake_hands = lookup.count == ranks};
    int first_traced = -1;
    for (int index = 0; index < lookup.count && (first_traced < 0 || !found.missing_role);
         index++) {
        enum rank_role role = index == lookup.own ? own_role : lookup.role_of(index);
        bool is_traced = role == ROLE_SHAKES_HANDS || role == ROLE_ALONE;
        if (is_traced && first_traced < 0)
            first_traced = index;
        found.all_shake_hands &= role == ROLE_SHAKES_HANDS;
        if (role == ROLE_ALONE)
            found.missing_role = ROLE_ALONE;
        /* If we have announced nothing, it is we who are missed. */
        else if (lookup.has_announced ? role == ROLE_UNTRACED : is_traced && index != lookup.own)
            found.missing_role = ROLE_UNTRACED;
    }
    if (!found.missing_role && !found.all_shake_hands && role_locks_tell_of_a_lone_rank())
        found.missing_role = ROLE_ALONE;
    /* Among the ranks of one host, rank 0 may be known to report on another. */
    bool may_report = lookup.count == ranks || found.missing_role == ROLE_UNTRACED;
    found.is_reporter = rank == 0 || (may_report && first_traced == lookup.own);
    return found;
}

void traced_ranks_withdraw(void) {
    role_locks_withdraw();
}
