/* Runs the workers of a merge as threads of this process. */
#pragma once

#include "base/error.h"
#include "merge/transport/transport.h"

/* Calls `work` once for each worker, side by side, and returns when all have. */
bool run_worker_threads(int workers, void (*work)(struct transport *transport, void *context),
                        void *context, struct error *error);
