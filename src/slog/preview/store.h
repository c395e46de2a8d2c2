/* Holds the preview's rows until they fill a section, and adds up those of groups of ranks. */
#ifndef SLOG_PREVIEW_STORE_H
#define SLOG_PREVIEW_STORE_H

#include "base/array.h"
#include "base/map.h"
#include "slog/preview/amounts.h"
#include "slog/preview/layers.h"
#include "slog/preview/preview.h"

enum { NO_GRAIN = LAYER_GRAINS };

/* Its user sets the grains. After a failure, which is in the error, it writes nothing. */
struct preview_store {
    struct slog_preview_plan plan;
    uint32_t top_grain;
    uint32_t group_grains[MPELOG_SCOPE_THREAD]; /* the finest of each scope, or NO_GRAIN */
    struct slog_table *table;
    struct error *error;

    ARRAY_OF(mpelog_share) layers[LAYER_COUNT];
    struct map sheets; /* of struct sheet, by first rank and scope */
    size_t sheet_cells;
};

/* Takes a store of zeros. */
void store_start(struct preview_store *store, const struct slog_preview_plan *plan,
                 struct slog_sink sink, struct error *error);
/* Takes a finished row. */
void store_put(struct preview_store *store, const mpelog_share *row);
/* Adds to the bin at `start_ns` of the group that has the rank, at the scope's finest grain. */
void store_add(struct preview_store *store, uint32_t scope, int32_t rank, int64_t start_ns,
               const struct amounts *sums, size_t count);
/* Turns the groups that lie within these ranks into rows. */
void store_settle(struct preview_store *store, int32_t first, int32_t last);
void store_pack(const struct preview_store *store, struct bytes *packed);
void store_unpack(struct preview_store *store, struct cursor packed);
void store_write(struct preview_store *store);
void store_free(struct preview_store *store);

#endif
