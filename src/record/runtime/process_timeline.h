/* A timeline that belongs to no thread, for states that one thread may begin and another end. */
#pragma once

#include "record/runtime/run.h"

/* For CLOG_BEGIN and CLOG_END. Takes run_lock. Does nothing unless run `number` is the active one.
 * With `replaces`, the label's open state ends at the same instant, as other threads see no gap. */
void process_timeline_note(uint64_t number, enum clog_code code, struct clog_signature label,
                           int64_t value, struct span text, bool replaces);
