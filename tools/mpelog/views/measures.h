/* Calls, time and bytes, and their spread over the ranks, as table cells and as JSON. */
#pragma once

#include "analysis/profile/profile.h"
#include "base/units.h"
#include "tools/mpelog/cli/table.h"
#include "json/json.h"

struct label time_label(uint64_t ns);
/* "12.5%", or "-" for NAN. */
struct label share_label(double share);
/* Of a count that may be negative. */
struct label change_label(uint64_t change);
void table_mean(struct table *table, const struct spread *spread,
                struct label (*label)(uint64_t amount));
/* Adds the cells of least, mean and most. */
void table_spread(struct table *table, const struct spread *spread,
                  struct label (*label)(uint64_t amount));
/* Adds the cell of a function's name. */
void table_function(struct table *table, const char *name, bool is_in_full);

extern const char *const measure_keys[MEASURE_COUNT];

/* Adds the sums of the first `count` spreads. */
void write_sums(struct json *json, const char *const *keys, const struct spread *spreads,
                size_t count);
/* Adds the objects "least", "mean" and "most", each with a member for each spread. */
void write_spreads(struct json *json, const char *const *keys, const struct spread *spreads,
                   size_t count);
