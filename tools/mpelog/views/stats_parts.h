/* What the three forms of mpelog stats share. */
#ifndef MPELOG_VIEWS_STATS_PARTS_H
#define MPELOG_VIEWS_STATS_PARTS_H

#include "analysis/lacks.h"
#include "analysis/profile/breakdown.h"
#include "tools/mpelog/cli/command.h"
#include "tools/mpelog/cli/json.h"
#include "tools/mpelog/cli/table.h"

/* Each returns a bit for each condition of the question that any value met. */
typedef uint32_t stats_form(struct request *request, const struct breakdown_request *asked,
                            const struct lacks *lacks);
stats_form stats_of_names, stats_of_paths, stats_of_traffic;

/* Both begin the output, and say what the log lacks. */
void print_stats_scope(const struct request *request, uint32_t ranks, const struct lacks *lacks);
struct document stats_document(const struct request *request, const struct lacks *lacks);
/* Explains the row of the time outside MPI, where that may hold calls. */
void print_outside_caveat(const struct lacks *lacks);

struct label time_label(uint64_t ns);
/* Of a count that may be negative. */
struct label change_label(uint64_t change);
void grid_mean(struct grid *grid, const struct spread *spread,
               struct label (*label)(uint64_t amount));
/* Adds the cells of least, mean and most. */
void grid_spread(struct grid *grid, const struct spread *spread,
                 struct label (*label)(uint64_t amount));
/* Sets `key` to the sum in the object, and in its members "least", "mean" and "most". */
void object_set_spread(json_t *object, const char *key, const struct spread *spread);
void object_set_measures(json_t *object, const struct spread measures[MEASURE_COUNT]);

#endif
