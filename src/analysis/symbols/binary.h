/* The names and lines in one program or library. libdw/ and without_libdw/ each implement it. */
#pragma once

#include "base/error.h"
#include "base/hash.h"
#include "base/text_set.h"
#include "mpelog.h"

/* One function on a call stack, and the line that it stands at. */
struct source_frame {
    const char *function; /* demangled, or "" if it is not known */
    const char *file;     /* the whole path, or "" */
    uint32_t line;        /* or 0 */
    /* The best of "solve (grid.c:42)", "solve (app+0x11a9)" and "app+0x11a9". */
    const char *label;
};

typedef ARRAY_OF(struct source_frame) frame_list;

struct binary;

static inline uint64_t module_key_of(const mpelog_site *site) {
    return hash_span(hash_span(0, span_of(site->module)), span_of(site->build_id));
}

/* On failure it returns NULL, and `why` completes the sentence "PATH ...". */
struct binary *binary_open(const char *path, const char *build_id, struct error *why);
/* Appends what is known of the address, innermost first, with no labels. Its texts go into
 * `texts`. False if memory runs out. */
bool binary_look_up(struct binary *binary, uint64_t address, struct text_set *texts,
                    frame_list *frames);
bool binary_has_lines(const struct binary *binary);
bool binary_section_holds(const struct binary *binary, const char *name, uint64_t address);
/* Takes NULL. */
void binary_close(struct binary *binary);
