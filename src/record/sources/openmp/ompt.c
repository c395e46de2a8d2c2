#include "record/sources/openmp/ompt.h"

#include "base/array.h"
#include "base/loaded_object.h"
#include "record/process/slots.h"
#include "record/sources/openmp/states.h"

#include <dlfcn.h>
#include <stdlib.h>

/* From the standard's omp-tools.h, which GCC does not have. */
enum { ON_PARALLEL_BEGIN = 3, ON_PARALLEL_END, ON_TASK_SCHEDULE = 6, ON_IMPLICIT_TASK };
enum { ON_SYNC_REGION_WAIT = 16, SET_ALWAYS = 5, SCOPE_BEGIN = 1, TASK_INITIAL = 1 };
enum { SYNC_TASKWAIT = 5, SYNC_TASKGROUP, SYNC_REDUCTION, SYNC_END_OF_PARALLEL = 9 };
enum { PARALLEL_LEAGUE = 0x40000000 };

union tool_data {
    uint64_t value;
    void *pointer;
};

typedef any_function *look_up_function(const char *name);

struct tool {
    int (*initialize)(look_up_function *look_up, int device, union tool_data *data);
    void (*finalize)(union tool_data *data);
    union tool_data data;
};

typedef struct tool *start_function(unsigned version, const char *runtime_name);

/* What a task's data holds. That of a region has its team, or else the address of `unlogged`. */
enum { OTHER_TASK, OUTSIDE_REGIONS, IN_LOGGED_REGION };
static char unlogged;

static start_function *start_other_tool;
static uintptr_t runtime_start, runtime_size; /* of its code */
static const char *_Atomic obstacle = "the OpenMP runtime has not asked for a tool: it is unused, "
                                      "started before mpelog was loaded, or has OMP_TOOL=disabled";
static _Thread_local bool left_wait_for_task __attribute__((tls_model("initial-exec")));

static bool is_marked(const union tool_data *task, uint64_t mark) {
    return task && task->value == mark;
}

/* The runtime has regions of its own, such as that of its helper threads. */
static void on_parallel_begin(union tool_data *task, const void *frame, union tool_data *region,
                              unsigned threads, int flags, const char *return_address) {
    (void)frame, (void)threads;
    bool is_programs = (uintptr_t)return_address - runtime_start >= runtime_size;
    struct team *team =
        is_marked(task, OUTSIDE_REGIONS) && is_programs && !(flags & PARALLEL_LEAGUE)
            ? team_begin((uintptr_t)return_address - 1)
            : NULL;
    region->pointer = team ? (void *)team : &unlogged;
}

static struct team *team_of(const union tool_data *region) {
    return region && region->pointer != &unlogged ? region->pointer : NULL;
}

static void on_parallel_end(union tool_data *region, union tool_data *task, int flags,
                            const void *return_address) {
    (void)task, (void)flags, (void)return_address;
    if (team_of(region))
        team_end();
}

/* The leader's task ends before the runtime gives its workers to other teams. */
static void on_implicit_task(int scope, union tool_data *region, union tool_data *task,
                             unsigned threads, unsigned number, int flags) {
    (void)threads;
    if (scope != SCOPE_BEGIN) {
        if (is_marked(task, IN_LOGGED_REGION))
            team_end();
    } else if (flags & TASK_INITIAL) {
        task->value = region && region->pointer == &unlogged ? OTHER_TASK : OUTSIDE_REGIONS;
    } else {
        task->value = team_of(region) ? IN_LOGGED_REGION : OTHER_TASK;
        if (team_of(region) && number > 0)
            team_join(team_of(region), number);
    }
}

/* The end of a region's last barrier comes with no region, and at no useful time. */
static void on_wait(int kind, int scope, union tool_data *region, union tool_data *task,
                    const void *return_address) {
    (void)return_address;
    if ((kind >= SYNC_TASKWAIT && kind <= SYNC_REDUCTION) || !is_marked(task, IN_LOGGED_REGION))
        return;
    if (scope == SCOPE_BEGIN)
        wait_begin();
    else if (region && kind != SYNC_END_OF_PARALLEL)
        wait_end();
}

static void on_task_schedule(union tool_data *prior, int status, union tool_data *next) {
    (void)status;
    if (next && is_marked(prior, IN_LOGGED_REGION)) {
        left_wait_for_task = wait_end();
    } else if (left_wait_for_task && is_marked(next, IN_LOGGED_REGION)) {
        left_wait_for_task = false;
        wait_begin();
    }
}

static int initialize(look_up_function *look_up, int device, union tool_data *data) {
    (void)device, (void)data;
    static const struct {
        int event;
        any_function *function;
    } callbacks[] = {{ON_PARALLEL_BEGIN, (any_function *)on_parallel_begin},
                     {ON_PARALLEL_END, (any_function *)on_parallel_end},
                     {ON_IMPLICIT_TASK, (any_function *)on_implicit_task},
                     {ON_SYNC_REGION_WAIT, (any_function *)on_wait},
                     {ON_TASK_SCHEDULE, (any_function *)on_task_schedule}};
    int (*set)(int, any_function *) = (int (*)(int, any_function *))look_up("ompt_set_callback");
    bool has_all = set;
    for (size_t index = 0; has_all && index < COUNT_OF(callbacks); index++)
        has_all = set(callbacks[index].event, callbacks[index].function) == SET_ALWAYS;
    obstacle = has_all ? NULL : "the OpenMP runtime was built without OMPT's events for barriers";
    return has_all;
}

static void finalize(union tool_data *data) {
    (void)data;
}

/* With no tool from here, the runtime tries those of OMP_TOOL_LIBRARIES, and ThreadSanitizer's. */
static struct tool *start_tool(unsigned version, const char *runtime_name) {
    static struct tool own = {initialize, finalize, {0}};
    struct tool *other = start_other_tool(version, runtime_name);
    const char *libraries = getenv("OMP_TOOL_LIBRARIES");
    if (!other && !(libraries && *libraries) && !dlsym(RTLD_DEFAULT, "__tsan_init")) {
        dlerror();
        return &own;
    }
    obstacle = "the program has an OMPT tool of its own, and a runtime takes only one";
    return other;
}

/* The loader may not have bound the slot yet. Its stub then does so, when it is called. */
static any_function *to_own_tool(const char *name, any_function *present, const void *unused) {
    (void)unused;
    if (start_other_tool || strcmp(name, "ompt_start_tool") != 0)
        return NULL;
    start_other_tool = (start_function *)present;
    return present ? (any_function *)start_tool : NULL;
}

void ompt_attach(const struct dl_phdr_info *runtime) {
    if (ompt_is_attached())
        return;
    FOR_EACH_SEGMENT(segment, runtime)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            runtime_start = runtime->dlpi_addr + segment->p_vaddr;
            runtime_size = segment->p_memsz;
        }
    slots_rewrite(runtime, to_own_tool, NULL);
}

bool ompt_is_attached(void) {
    return start_other_tool;
}

const char *ompt_obstacle(void) {
    return obstacle;
}
