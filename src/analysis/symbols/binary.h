/* The names and lines in one program or library. libdw/ and without_libdw/ each implement it. */
#ifndef ANALYSIS_SYMBOLS_BINARY_H
#define ANALYSIS_SYMBOLS_BINARY_H

#include "analysis/symbols/source_frame.h"
#include "base/error.h"
#include "base/text_set.h"

typedef ARRAY_OF(struct source_frame) frame_list;

struct binary;

/* On failure it returns NULL, and `why` completes the sentence "PATH ...". */
struct binary *binary_open(const char *path, const char *build_id, struct error *why);
/* Appends what is known of the address, innermost first, with no labels. Its texts go into
 * `texts`. False if memory runs out. */
bool binary_look_up(struct binary *binary, uint64_t address, struct text_set *texts,
                    frame_list *frames);
bool binary_section_holds(const struct binary *binary, const char *name, uint64_t address);
/* Takes NULL. */
void binary_close(struct binary *binary);

#endif
