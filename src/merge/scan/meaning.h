/* Turns the signature of a call into the fields of a record. */
#ifndef MERGE_SCAN_MEANING_H
#define MERGE_SCAN_MEANING_H

#include "merge/job.h"

/* What a signature stands for. Visitors may change the times, depth and flags of the record. */
struct meaning {
    mpelog_record record;
    uint64_t traits; /* the signature's `what` */
    uint64_t comm_identity;
    int64_t lane_and_tag;
    uint32_t flags;
    bool is_shown_call; /* not hidden, and not one of our own functions */
    uint64_t version;
};

/* Only calls and samples have a site, and not what is derived from a call. */
static inline void drop_site(mpelog_record *record) {
    record->fields &= ~(uint32_t)MPELOG_HAS_SITE;
    record->site = 0;
}

/* `record` is a blank state of the thread that made the call. */
void interpret(struct job *job, const struct rank_log *log, mpelog_record record,
               const struct clog_signature *signature, struct meaning *meaning);

#endif
