/* Whom a member of a collective waited for. */
#ifndef ANALYSIS_WAITS_REPLAY_COLLECTIVE_PARTNERS_H
#define ANALYSIS_WAITS_REPLAY_COLLECTIVE_PARTNERS_H

#include "analysis/waits/replay/dependency.h"
#include "analysis/waits/replay/partners.h"
#include "analysis/waits/trace/timelines.h"

void add_collective_partners(struct partners *partners, const struct timelines *timelines,
                             const struct dependency *on_members);

#endif
