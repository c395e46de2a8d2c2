#include "analysis/waits/findings/ranking.h"

#include <stdlib.h>

void ranking_cut(struct ranking *ranking, size_t count) {
    while (ranking->count > count) {
        struct finding *last = &ranking->items[--ranking->count];
        free(last->ranks.items);
        free(last->causes.items);
        free(last->details.items);
        free(last->caveats.items);
    }
}

static bool is_beaten(const struct finding *finding, int64_t ns, enum significance significance) {
    return significance != finding->significance ? significance > finding->significance
                                                 : ns > finding->ns;
}

struct finding *offer_finding(struct ranking *ranking, int64_t ns, enum significance significance) {
    struct finding *items = ranking->items;
    size_t at = ranking->count;
    while (at > 0 && is_beaten(&items[at - 1], ns, significance))
        at--;
    /* A minor one can be shown only if nothing but foremost ones comes before it. */
    if (at == MOST_FINDINGS || (ns <= 0 && significance != FOREMOST) ||
        (significance == MINOR && at > 0 && items[at - 1].significance != FOREMOST))
        return NULL;
    if (significance != FOREMOST && at < ranking->count &&
        items[ranking->count - 1].significance == MINOR)
        ranking_cut(ranking, ranking->count - 1);
    ranking_cut(ranking, MOST_FINDINGS - 1);
    memmove(&items[at + 1], &items[at], (ranking->count++ - at) * sizeof *items);
    items[at] = (struct finding){
        .ns = ns,
        .significance = significance,
        .texts = ranking->texts,
        .place.call = NO_CALL,
        .places = 1,
        .example = {.from_ns = ranking->run->from_ns, .until_ns = ranking->run->until_ns}};
    return &items[at];
}

struct finding *offer_finding_from_share(struct ranking *ranking, int64_t ns, double share) {
    bool is_notable = is_share_of_run(ranking->run, (double)ns, share);
    return offer_finding(ranking, ns, is_notable ? NOTABLE : MINOR);
}
