/* Brings together definitions that several ranks may have made, such as names and communicators. */
#pragma once

#include "merge/transport/worker.h"

/* Of the items with one key, the one of lowest priority is kept. Keys are numbered in order. */
enum { UNIFY_KEYS = 3, UNIFY_PRIORITY = UNIFY_KEYS, UNIFY_DETAIL, UNIFY_NUMBER, UNIFY_WORDS };

/* Replaces the worker's items by the whole job's. */
void unify_everywhere(struct worker *worker, struct items *items);
/* Replaces the worker's items by the numbered keys of its part of the tree, in order. Worker 0 so
 * gets all keys, and it alone gets their bytes. */
void unify_numbers(struct worker *worker, struct items *items);
