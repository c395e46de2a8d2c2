/* Keeps two jobs from writing one log over the other.
 *
 * A job may replace only the file that had its name when it started, and not the log of another
 * task of its job array. If another has appeared by the end, as from a job on another host, the log
 * takes the next free number. On one host a lock settles it sooner, so that the job which started
 * first has the plain name. */
#pragma once

#include "base/draft.h"

/* Gives up the earlier claim. Files that were written at or after `replaces_before_ns`, by the wall
 * clock, are kept. `claim->path` gets a number if its file is kept or a running job wants it. */
void output_claim(struct name_claim *claim, int64_t replaces_before_ns);
/* The log under that name is now ours, so a later one of ours may replace it. */
void output_claim_note_written(const struct name_claim *claim);
/* Safe in the child of a fork. */
void output_claim_release(void);
