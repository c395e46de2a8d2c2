/* Which calls are logged at the moment. A wrapper reads one byte to find out. */
#ifndef RECORD_RUNTIME_GATES_H
#define RECORD_RUNTIME_GATES_H

#include "settings/settings.h"

#include <stdatomic.h>
#include <stddef.h>

enum { MAX_FUNCTIONS = 2048 };

struct function {
    const char *name;
    uint8_t family;  /* enum mpelog_family */
    bool is_tracked; /* later messages cannot be paired without it */
};

/* The first rows of the table of functions, in the order of clog/format.h. */
#define OWN_FUNCTIONS                                                                              \
    {"mpelog flush", MPELOG_FAMILY_TRACER, false}, {"MPE_Log_send", MPELOG_FAMILY_SEND, true}, {   \
        "MPE_Log_sync_clocks", MPELOG_FAMILY_TRACER, false                                         \
    }

struct function_list {
    const struct function *items;
    size_t count;
};

/* A hidden call leaves no state, but its sends and receives are still followed. GATE_ECHO
 * stands in front of one of the others; see echo.h. */
enum gate { GATE_SHUT, GATE_HIDDEN, GATE_OPEN, GATE_ECHO };

extern _Atomic uint8_t gates[MAX_FUNCTIONS] __attribute__((visibility("hidden")));
extern atomic_bool events_gate __attribute__((visibility("hidden")));

static inline enum gate gate_of(unsigned function) {
    return (enum gate)atomic_load_explicit(&gates[function], memory_order_relaxed);
}

/* Never GATE_ECHO. */
enum gate gate_behind_echo(unsigned function);

static inline bool events_are_logged(void) {
    return atomic_load_explicit(&events_gate, memory_order_relaxed);
}

/* Opens them as MPE_INCLUDE and MPE_EXCLUDE say, and tells the active run's log what is left out.
 * `warn`, if set, hears of words that fit nothing. */
void gates_open(struct function_list functions, const struct settings *settings,
                void (*warn)(const char *line));
/* Puts GATE_ECHO in front of the calls that the settings select; by default, of all. */
void gates_echo(struct function_list functions, const struct settings *settings);
/* From now on MPI calls are neither logged nor followed. */
void gates_keep_to_manual(void);
/* Tells the log that the program's calls reach MPI without passing a wrapper. */
void gates_note_bypass(void);
void gates_shut(void);
/* Takes no lock, for the child of a fork. */
void gates_shut_after_fork(void);
/* As MPI_Pcontrol does: MPI calls only. */
void gates_pause(bool is_paused);
/* As MPE_Stop_log does: MPI calls and the user's events. */
void gates_stop(bool is_stopped);

#endif
