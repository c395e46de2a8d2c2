/* Most MPIs move a large message or a nonblocking collective on only while the ranks are in MPI. So
 * a call may wait for a partner that started its part in time, and then went to work. That shows
 * when the call sat for long, and ended soon after the partner came back. */
#pragma once

#include "analysis/waits/replay/dependency.h"
#include "analysis/waits/replay/partners.h"

/* Until `until_ns` a transfer may need this thread to be in MPI. Takes the dependency over. */
void progress_track(struct dependency_pool *pool, struct timeline *timeline,
                    struct dependency *dependency, int64_t now_ns, int64_t until_ns);
/* Does so for each side that may need the other. `sent_ns` is the end of the call that completed
 * the send. */
void progress_track_message(struct dependency_pool *pool, struct timeline *sender,
                            struct timeline *receiver, const mpelog_record *message,
                            int64_t sent_ns);
/* The thread starts a call, after a time in which it drove nothing on. */
void progress_return(struct dependency_pool *pool, struct timeline *timeline, int64_t now_ns);

/* Offers a partner's return as what freed the call. */
void progress_offer(struct partners *partners, enum pattern pattern, const struct moment *back,
                    int64_t away_since_ns);
/* Adds the best offer, if it explains enough. Comes after all other partners. */
void progress_add_partner(struct partners *partners);
