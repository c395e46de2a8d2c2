/* How annotations and sites appear in the exports for timeline viewers. */
#ifndef EXPORT_CAPTIONS_H
#define EXPORT_CAPTIONS_H

#include "analysis/symbols/symbols.h"
#include "base/map.h"
#include "export/common/export.h"

struct captions {
    struct symbols *symbols;
    /* Of attributes. A nested one stands among the regions. The others get lanes apart, where a
     * viewer does not take their time from the regions, and they push none aside. */
    struct map names_nested, names_apart;
};

/* If this succeeds, captions_close must follow. */
bool captions_open(struct captions *captions, const struct export *export);
void captions_close(struct captions *captions, const struct export *export);

/* The text that stands for the name of a nested attribute's state, or NULL. */
const char *caption_of(const struct captions *captions, const mpelog_record *record);

/* Tells the user if a module gave no names. */
void advise_on_symbols(const struct export *export, const struct symbols *symbols);

#endif
