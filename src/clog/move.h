/* Gives a log that is being written another identity and place, once MPI has told the rank. */
#pragma once

#include "clog/spool.h"

/* The caller serialises it with the taking of buffers, and relabels those that are in use. Other
 * threads may go on appending. The files stay in their directory if they cannot go to this one. */
void clog_spool_move(struct clog_spool *spool, const char *directory,
                     struct clog_identity identity);
