/* The sources that a list such as MPE_SOURCES asks for, as far as they could be set up. */
#ifndef RECORD_SOURCES_SOURCE_SET_H
#define RECORD_SOURCES_SOURCE_SET_H

#include "record/sources/source.h"

struct source_set {
    struct source_use uses[MOST_SOURCES];
    size_t use_count, counter_count;
    char *counter_names[MOST_COUNTERS];
    uint64_t labels[MOST_COUNTERS];
    int64_t refusals;
    void (*warn)(const char *line);
    size_t users; /* under run_lock */
    char words[PATH_MAX];
};

/* `warn` hears of each word that is left out. NULL if memory runs out. */
struct source_set *source_set_open(const char *list, void (*warn)(const char *line));
/* Tears it down with a warning. Its place stays, with a NULL source. */
void source_set_drop(struct source_use *use, const char *reason);
void source_set_close(struct source_set *set);

/* Tries one source with no arguments, and lets it list its events. */
bool source_probe(const struct source *source,
                  void (*show)(const char *event, const char *obstacle), struct error *error);

#endif
