/* A log knows a call site only as a module, an offset in it, and the site of its caller. This
 * folder turns sites into functions, files and lines, from the names that the log keeps
 * (kept_names.h) or else from the binaries on this machine (binary.h, search_path.h). A binary is
 * used only if its build id is the one in the log. The network is never used.
 *
 * The logging library's frames (own_frames.h) are never given: callers lead past them, and a site
 * in its own work has the frames "(logging)" and, if that is known, the function that the program
 * called. */
#pragma once

#include "analysis/symbols/binary.h"
#include "mpelog.h"

struct source_place {
    mpelog_site site; /* site.caller leads to the next place up the stack */
    /* At least one. The first holds the instruction, and each was inlined into the next. */
    const struct source_frame *frames;
    size_t frame_count;
    bool is_unresolved; /* its binary was not found, so it may have a name that is not known */
};

struct symbols;

/* Reads nothing until the first look-up. NULL if memory runs out. `error` must outlive it. */
struct symbols *symbols_open(mpelog_file *log, struct error *error);
/* Takes NULL. All places, labels and notes last until then. */
void symbols_close(struct symbols *symbols);

/* NULL for 0, for an id that the log lacks, and after a failure. Following site.caller always
 * ends. A site is resolved once, so later look-ups cost one probe of a hash table. */
const struct source_place *symbols_place(struct symbols *symbols, uint64_t site);
/* The label of the place's first frame, or "" if there is no place. */
const char *symbols_label(struct symbols *symbols, uint64_t site);

/* Why look-ups so far gave no names: a sentence for each such module, from index 0 until NULL.
 * Show them with the labels. */
const char *symbols_note(const struct symbols *symbols, size_t index);
