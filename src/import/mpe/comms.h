/* The communicators of an imported file, which are known only by what each member says of itself.
 * An intercommunicator is a pair of intracommunicators. The world has id 0. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "slog/builder.h"

struct import_comms {
    struct error *error;
    struct map members; /* int32_t, a world rank, by id and rank */
    struct map pairs;   /* int64_t, the intercommunicator's id, by its sides' */
    struct map selves;  /* bool, whether a record uses it, by id */
    struct map ids;     /* int64_t by identity, for files that each number them in their own way */
};

struct import_comms import_comms_empty(struct error *error);
int64_t import_comm_of_identity(struct import_comms *comms, uint64_t identity);
void import_comm_join(struct import_comms *comms, int64_t id, int32_t rank, int32_t world_rank,
                      bool is_self);
/* The first id that is given for a pair stays. */
void import_comm_connect(struct import_comms *comms, int64_t side, int64_t other_side, int64_t id);
/* Negative if it is not known. */
int32_t import_world_rank(const struct import_comms *comms, int64_t id, int32_t rank);
/* The id for a record between these sides, which are the same on an intracommunicator. */
int64_t import_comm_use(struct import_comms *comms, int64_t side, int64_t other_side);
void import_comms_write(struct import_comms *comms, int32_t ranks, struct slog_builder *builder);
void import_comms_free(struct import_comms *comms);
