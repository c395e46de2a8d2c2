/* The sources of one thread, for the files of this folder. */
#pragma once

#include "record/source_driver/pace.h"
#include "record/source_driver/source_selection.h"

struct thread_sources {
    struct source_selection *selection;
    struct source_thread *locator; /* the one that finds call sites, if any */
    /* A bit for each of `own` that has counters: read at a fixed rate, or as `pace` says. */
    uint32_t periodic, paced;
    bool is_reading;            /* a counter's callback in the program may itself log something */
    uint64_t periodic_due_tick; /* the earliest of theirs */
    struct pace pace;
    struct source_thread own[MOST_SOURCES];
};

/* Once the thread's sources have started, and before they stop. */
void readings_start(struct thread *thread);
void readings_stop(struct thread *thread);
