#include "analysis/waits/trace/sums.h"

#include "model/record.h"

#include <math.h>

int64_t rounded_ns(double ns) {
    return llround(fmin(ns, (double)LIMIT_TIME_NS));
}

void times_add(keyed_times *list, uint64_t key, int64_t ns, struct error *error) {
    if (ns > 0 && !ARRAY_PUSH(*list, ((struct keyed_time){key, ns})))
        fail_memory(error);
}

keyed_times times_from_map(struct map *sums, struct error *error) {
    keyed_times list = {0};
    size_t position = 0;
    uint64_t key;
    for (const int64_t *ns; (ns = map_next(sums, &position, &key));)
        times_add(&list, key, *ns, error);
    map_free(sums);
    return list;
}

static int largest_first(const void *left, const void *right) {
    const struct keyed_time *first = left, *second = right;
    return first->ns != second->ns ? THREE_WAY(second->ns, first->ns)
                                   : THREE_WAY(first->key, second->key);
}

void times_sort(keyed_times *list) {
    ARRAY_SORT(*list, largest_first);
}
