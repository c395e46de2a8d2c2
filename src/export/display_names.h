/* How annotations and sites appear in the exports for timeline viewers. */
#pragma once

#include "analysis/symbols/symbols.h"
#include "base/map.h"
#include "export/common/export.h"

struct display_names {
    struct symbols *symbols;
    /* Of attributes. A nested one stands among the regions. The others get lanes apart, where a
     * viewer does not take their time from the regions, and they push none aside. */
    struct map names_nested, names_apart;
};

/* If this succeeds, display_names_close must follow. */
bool display_names_open(struct display_names *display_names, const struct export *export);
void display_names_close(struct display_names *display_names, const struct export *export);

/* The text that stands for the name of a nested attribute's state, or NULL. */
const char *display_name_of(const struct display_names *display_names, const mpelog_record *record);

/* Tells the user if a module gave no names. */
void advise_on_symbols(const struct export *export, const struct symbols *symbols);
