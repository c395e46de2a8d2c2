/* Follows each thread through its stretches, and shares out its readings and samples. */
#pragma once

#include "analysis/waits/stretches/stretches.h"

/* They start as zeros, and must be closed after a failure too. */
bool stretches_open(struct stretches *stretches, const struct timelines *timelines);
/* Before the timeline takes the call, and after it has classified the one before. */
void stretches_take_call(struct stretches *stretches, const struct timeline *timeline,
                         const mpelog_record *call);
/* Takes any counter or event, and uses the readings and samples among them. */
void stretches_take_point(struct stretches *stretches, const struct timeline *timeline,
                          const mpelog_record *record);
/* After the timelines have finished. */
void stretches_finish(struct stretches *stretches);
void stretches_close(struct stretches *stretches);
