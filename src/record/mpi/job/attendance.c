#include "record/mpi/job/attendance.h"

#include "record/mpi/job/pmix.h"
#include "record/mpi/job/role_locks.h"
#include "record/runtime/launcher.h"
#include "settings/settings.h"

static enum rank_role own_role;

static void ignore_warning(const char *line) {
    (void)line;
}

void attendance_announce(bool shakes_hands_in_init) {
    static struct settings settings;
    if (own_role != ROLE_UNKNOWN)
        return;
    settings_read(&settings, ignore_warning);
    if (!settings.alone && !shakes_hands_in_init)
        return;
    own_role = settings.alone ? ROLE_ALONE : ROLE_SHAKES_HANDS;
    pmix_announce(own_role);
    role_locks_announce(own_role);
}

/* The ranks whose roles can be looked up, and how. */
struct view {
    enum rank_role (*role_of)(int index);
    int count, own;
    bool has_announced;
};

static struct view choose_view(int rank, int ranks) {
    struct host_ranks host = launcher_host_ranks();
    if (pmix_is_running())
        return (struct view){pmix_role_of, ranks, rank, pmix_has_announced()};
    if (host.count > ranks)
        return (struct view){0};
    return (struct view){role_locks_role_of, host.count, host.own, role_locks_have_announced()};
}

struct attendance attendance_take(int rank, int ranks) {
    struct view view = choose_view(rank, ranks);
    struct attendance attendance = {.is_complete = view.count == ranks};
    int first_traced = -1;
    for (int index = 0; index < view.count && (first_traced < 0 || !attendance.absentee); index++) {
        enum rank_role role = index == view.own ? own_role : view.role_of(index);
        bool is_traced = role == ROLE_SHAKES_HANDS || role == ROLE_ALONE;
        if (is_traced && first_traced < 0)
            first_traced = index;
        attendance.is_complete &= role == ROLE_SHAKES_HANDS;
        if (role == ROLE_ALONE)
            attendance.absentee = ROLE_ALONE;
        /* If we have announced nothing, it is we who are missed. */
        else if (view.has_announced ? role == ROLE_UNTRACED : is_traced && index != view.own)
            attendance.absentee = ROLE_UNTRACED;
    }
    if (!attendance.absentee && !attendance.is_complete && role_locks_tell_of_a_lone_rank())
        attendance.absentee = ROLE_ALONE;
    /* Among the ranks of one host, rank 0 may be known to speak on another. */
    bool may_speak = view.count == ranks || attendance.absentee == ROLE_UNTRACED;
    attendance.speaks_for_all = rank == 0 || (may_speak && first_traced == view.own);
    return attendance;
}

void attendance_withdraw(void) {
    role_locks_withdraw();
}
