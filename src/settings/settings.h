/* The library's settings. One table gives each its variable, flag, parser, default and help. */
#ifndef SETTINGS_SETTINGS_H
#define SETTINGS_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum clock_choice { CLOCK_CHOICE_AUTO, CLOCK_CHOICE_MONOTONIC };

/* Holds no pointers, so that rank 0 can send it to the others as bytes. */
struct settings {
    char logfile_prefix[PATH_MAX]; /* MPE_LOGFILE_PREFIX as typed, or empty */
    char tmpdir[PATH_MAX];         /* MPE_TMPDIR, else TMPDIR, TMP, TEMP, /tmp */
    bool merge;                    /* MPE_MERGE */
    bool alone;                    /* MPE_ALONE */
    int clock;                     /* MPE_CLOCK, an enum clock_choice */
    char include[PATH_MAX];        /* MPE_INCLUDE as typed */
    char exclude[PATH_MAX];        /* MPE_EXCLUDE as typed */
    bool fold_polls;               /* MPE_FOLD_POLLS */
    uint64_t max_size;             /* MPE_MAX_SIZE in bytes, or 0 for no limit */
};

/* Reads the environment. A bad value gets its default and one call of `warn`, with a line. */
void settings_read(struct settings *settings, void (*warn)(const char *line));

#endif
