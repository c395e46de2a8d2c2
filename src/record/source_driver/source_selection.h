/* The sources that a list such as MPE_SOURCES selects, as far as they could be set up. */
#pragma once

#include "record/source_driver/source_interface.h"

/* The words for the sources that are on if the list is empty, and for a list without any. */
#define DEFAULT_SOURCES "default"
#define NO_SOURCES "none"

enum { MOST_SOURCE_NOTES = 16, SOURCE_REASON_SIZE = 200 };

struct source_selection {
    struct source_use uses[MOST_SOURCES];
    size_t use_count, counter_count;
    char *counter_names[MOST_COUNTERS];
    struct clog_signature labels[MOST_COUNTERS];
    int64_t refusals;
    double tick_ns;
    void (*warn)(const char *line);
    size_t users; /* under run_lock */
    char words[PATH_MAX], default_words[MOST_SOURCES][16];
    /* Under run_lock: why sources that no word names were off, each reason once. */
    struct source_note {
        const char *source;
        char reason[SOURCE_REASON_SIZE];
    } notes[MOST_SOURCE_NOTES];
    size_t note_count;
    bool is_defined;
};

#define FOR_EACH_USE(use, selection)                                                               \
    for (struct source_use * (use) = (selection)->uses;                                            \
         (use) < (selection)->uses + (selection)->use_count; (use)++)

/* `registry` ends with NULL. `warn` hears of each word left out. NULL if memory runs out. */
struct source_selection *source_selection_open(const struct source *const *registry,
                                               const char *list, void (*warn)(const char *line));
/* Needs run_lock. Tells the log of its counters, and of what it has left out. */
void source_selection_define(struct source_selection *selection, struct run *run);
/* Tears it down with a warning. Its place stays, with a NULL source. */
void source_selection_drop(struct source_use *use, const char *reason);
void source_selection_close(struct source_selection *selection);

/* Tries one source with no arguments, and lets it list its events. */
bool source_probe(const struct source *source,
                  void (*show)(const char *event, const char *obstacle), struct error *error);
