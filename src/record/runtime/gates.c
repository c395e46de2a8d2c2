#include "record/runtime/gates.h"

#include "clog/format.h"
#include "model/name_words.h"
#include "mpelog.h"
#include "record/runtime/run.h"
#include "record/sources/sources.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

_Atomic uint8_t gates[MAX_FUNCTIONS];
atomic_bool events_gate;

static _Atomic uint8_t gates_behind[MAX_FUNCTIONS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    bool is_open, is_paused, is_stopped, is_manual;
    struct function_list functions;
    bool is_selected[MAX_FUNCTIONS], is_echoed[MAX_FUNCTIONS];
} state;

enum gate gate_behind_echo(unsigned function) {
    return (enum gate)gates_behind[function];
}

static enum gate logging_gate(size_t index) {
    bool is_own = index < CLOG_OWN_FUNCTIONS;
    if (!state.is_open || (state.is_manual && !is_own))
        return GATE_SHUT;
    if (!state.is_stopped && (is_own || (!state.is_paused && state.is_selected[index])))
        return GATE_OPEN;
    return state.functions.items[index].is_tracked ? GATE_HIDDEN : GATE_SHUT;
}

static void apply(void) {
    for (size_t index = 0; index < state.functions.count; index++) {
        enum gate gate = logging_gate(index);
        atomic_store_explicit(&gates_behind[index], gate, memory_order_release);
        atomic_store_explicit(&gates[index], state.is_echoed[index] ? GATE_ECHO : gate,
                              memory_order_release);
    }
    events_gate = state.is_open && !state.is_stopped;
    sources_pause(state.is_paused || state.is_stopped);
}

static void mark_listed(const char *variable, const char *list, bool *is_listed,
                        void (*warn)(const char *line)) {
    for (struct span next; (next = next_name_word(&list, NAME_WORD_SEPARATORS)).size;) {
        char word[128], line[256];
        snprintf(word, sizeof word, "%.*s", (int)next.size, next.data);
        bool fits_any = false;
        for (size_t index = CLOG_OWN_FUNCTIONS; index < state.functions.count; index++)
            if (name_word_fits(word, state.functions.items[index].name,
                               state.functions.items[index].family))
                fits_any = is_listed[index] = true;
        snprintf(line, sizeof line, "%s: '%s' is no family and fits no MPI call; ignored", variable,
                 word);
        if (!fits_any && warn)
            warn(line);
    }
}

/* A list that names only calls that are off by default adds them. Any other replaces the default.
 */
static void select_functions(const struct settings *settings, bool takes_queries, bool *is_selected,
                             void (*warn)(const char *line)) {
    bool is_included[MAX_FUNCTIONS] = {0}, is_excluded[MAX_FUNCTIONS] = {0};
    mark_listed("MPE_INCLUDE", settings->include, is_included, warn);
    mark_listed("MPE_EXCLUDE", settings->exclude, is_excluded, warn);
    const struct function *functions = state.functions.items;
    bool keeps_default = true;
    for (size_t index = 0; index < state.functions.count; index++)
        if (is_included[index] && functions[index].family != MPELOG_FAMILY_QUERY)
            keeps_default = false;
    for (size_t index = CLOG_OWN_FUNCTIONS; index < state.functions.count; index++) {
        bool is_default =
            keeps_default && (takes_queries || functions[index].family != MPELOG_FAMILY_QUERY);
        is_selected[index] = (is_default || is_included[index]) && !is_excluded[index];
    }
}

static void define_selection(enum mpelog_selection selection) {
    run_define((struct clog_definition){.type = CLOG_DEFINE_SELECTION,
                                        .numbers = {[SELECTION_KIND] = selection}});
}

static void define_omission(uint32_t family, const char *name) {
    run_define((struct clog_definition){.type = CLOG_DEFINE_OMISSION,
                                        .numbers = {[OMISSION_FAMILY] = family},
                                        .texts = {[OMISSION_NAME] = span_of(name)}});
}

/* A family with no selected call is named once, as a whole. False if nothing is left out. */
static bool define_omissions(void) {
    const struct function *functions = state.functions.items;
    uint32_t with_selected = 0, with_omitted = 0;
    for (size_t index = CLOG_OWN_FUNCTIONS; index < state.functions.count; index++)
        with_selected |= (uint32_t)state.is_selected[index] << functions[index].family;
    for (size_t index = CLOG_OWN_FUNCTIONS; index < state.functions.count; index++) {
        uint32_t family = functions[index].family, bit = 1U << family;
        if (state.is_selected[index] || family == MPELOG_FAMILY_QUERY)
            continue;
        if (with_selected & bit)
            define_omission(family, functions[index].name);
        else if (!(with_omitted & bit))
            define_omission(family, "");
        with_omitted |= bit;
    }
    return with_omitted != 0;
}

void gates_note_bypass(void) {
    define_selection(MPELOG_NO_CALLS);
}

void gates_open(struct function_list functions, const struct settings *settings,
                void (*warn)(const char *line)) {
    pthread_mutex_lock(&lock);
    state.functions = functions;
    state.is_open = true;
    state.is_stopped = false;
    select_functions(settings, false, state.is_selected, state.is_manual ? NULL : warn);
    define_selection(state.is_manual      ? MPELOG_NO_CALLS
                     : define_omissions() ? MPELOG_SOME_CALLS
                                          : MPELOG_ALL_CALLS);
    apply();
    pthread_mutex_unlock(&lock);
}

void gates_echo(struct function_list functions, const struct settings *settings) {
    pthread_mutex_lock(&lock);
    state.functions = functions;
    select_functions(settings, true, state.is_echoed, NULL);
    apply();
    pthread_mutex_unlock(&lock);
}

static void set(bool *flag, bool value) {
    pthread_mutex_lock(&lock);
    *flag = value;
    apply();
    pthread_mutex_unlock(&lock);
}

void gates_keep_to_manual(void) {
    set(&state.is_manual, true);
}

void gates_shut(void) {
    set(&state.is_open, false);
}

void gates_shut_after_fork(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    gates_shut();
}

void gates_pause(bool is_paused) {
    set(&state.is_paused, is_paused);
}

void gates_stop(bool is_stopped) {
    set(&state.is_stopped, is_stopped);
}
