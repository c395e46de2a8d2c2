/* Adds up one-sided calls by their origin and target. */
#pragma once

#include "base/map.h"
#include "mpelog.h"

/* A call that both updates its target and fetches from it counts as a get. */
enum transfer_way { NO_TRANSFER, TRANSFER_PUT, TRANSFER_GET };

enum transfer_way transfer_way_of(const mpelog_name *name);

/* `transfers` is a MAP_OF(mpelog_transfer), by traffic_key. Both return false if memory runs out.
 * The first passes over a record that moved nothing to a rank of the job. */
bool transfers_add_call(struct map *transfers, const mpelog_record *call, enum transfer_way way);
bool transfers_add_row(struct map *transfers, const mpelog_transfer *row);
