#include "analysis/scene/bands.h"

#include "model/record.h"
#include "slog/query.h"
#include "slog/walk.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_PREFETCHERS = 3, BANDS_FOR_A_PREFETCHER = 4, SIZE_STEP = 64 << 10 };

struct band {
    struct rank_range ranks;
    atomic_bool is_claimed;
    bool is_prefetched;
    struct bytes records; /* each is followed by its two texts */
};

struct bands {
    mpelog_file log; /* as it was at the start, for the prefetchers to copy */
    const struct filter *filter;
    struct band *items;
    size_t count;
    atomic_int_fast64_t room; /* bytes that may still be prefetched */
};

/* No frame has ranks of two bands. */
static bool find_bands(mpelog_file *log, struct bands *bands) {
    bool has_memory = true;
    struct filter found = filter_everything();
    struct slog_walk walk = slog_walk_begin(log, SLOG_TYPE_FRAME);
    walk.filter = bands->filter;
    for (const struct slog_entry *entry; has_memory && (entry = slog_walk_next(&walk));)
        has_memory = entry->section.level > 0 ||
                     filter_add_ranks(&found, entry->section.first_rank, entry->section.last_rank);
    slog_walk_end(&walk);
    filter_join_ranks(&found, 0);
    bands->items = has_memory ? calloc(found.ranks.count + 1, sizeof *bands->items) : NULL;
    for (; bands->items && bands->count < found.ranks.count; bands->count++)
        bands->items[bands->count].ranks = found.ranks.items[bands->count];
    filter_free(&found);
    return bands->items != NULL;
}

/* False if `take` has had enough, or the log has failed. */
static bool read_band(mpelog_file *log, const struct filter *filter, struct rank_range band,
                      record_taker take, void *context) {
    mpelog_query *query = mpelog_query_open(log);
    mpelog_query_window(query, filter->from_ns, filter->until_ns);
    mpelog_query_kinds(query, filter->kinds);
    slog_query_trust_flags(query);
    const struct rank_range *asked = filter->ranks.count ? filter->ranks.items : &band;
    bool has_ranks = false, goes_on = true;
    for (size_t index = 0; index == 0 || index < filter->ranks.count; index++) {
        int32_t first = (int32_t)time_max(asked[index].first, band.first);
        int32_t last = (int32_t)time_min(asked[index].last, band.last);
        if (first <= last)
            mpelog_query_ranks(query, first, last);
        has_ranks |= first <= last;
    }
    for (const mpelog_record *record; has_ranks && goes_on && (record = mpelog_query_next(query));)
        goes_on = take(context, record);
    mpelog_query_close(query);
    return goes_on && !mpelog_error(log);
}

struct prefetching {
    struct bands *bands;
    struct bytes *records;
    size_t granted;
};

static bool prefetch_record(void *context, const mpelog_record *record) {
    struct prefetching *prefetching = context;
    struct bytes *records = prefetching->records;
    bytes_append(records, record, sizeof *record);
    bytes_append(records, record->text, strlen(record->text) + 1);
    bytes_append(records, record->end_text, strlen(record->end_text) + 1);
    for (; prefetching->granted < records->size; prefetching->granted += SIZE_STEP)
        if (atomic_fetch_sub(&prefetching->bands->room, SIZE_STEP) < SIZE_STEP)
            return false;
    return !records->failed;
}

/* A band that it gives up is read again in its turn, which also reports any damage. */
static void *prefetch(void *context) {
    struct bands *bands = context;
    mpelog_file log = slog_borrow(&bands->log);
    bool goes_on = true;
    for (struct band *band = bands->items + bands->count; goes_on && band-- > bands->items + 1;) {
        if (atomic_exchange(&band->is_claimed, true))
            continue;
        struct prefetching prefetching = {bands, &band->records, 0};
        goes_on = band->is_prefetched =
            read_band(&log, bands->filter, band->ranks, prefetch_record, &prefetching);
    }
    slog_free_buffers(&log);
    return NULL;
}

static bool give_prefetched(const struct band *band, record_taker take, void *context) {
    for (size_t at = 0; at < band->records.size;) {
        mpelog_record record;
        memcpy(&record, band->records.data + at, sizeof record);
        record.text = (const char *)band->records.data + at + sizeof record;
        record.end_text = record.text + strlen(record.text) + 1;
        at = (size_t)(record.end_text - (const char *)band->records.data) +
             strlen(record.end_text) + 1;
        if (!take(context, &record))
            return false;
    }
    return true;
}

static size_t start_prefetchers(struct bands *bands, pthread_t threads[MOST_PREFETCHERS]) {
    cpu_set_t cores;
    int64_t spare = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) - 1 : 1;
    int64_t wanted =
        time_min(time_min(spare, MOST_PREFETCHERS), (int64_t)bands->count / BANDS_FOR_A_PREFETCHER);
    size_t count = 0;
    while ((int64_t)count < wanted && pthread_create(&threads[count], NULL, prefetch, bands) == 0)
        count++;
    return count;
}

void read_in_bands(const struct scene_source *source, const struct filter *filter,
                   record_taker take, void *context, struct error *error) {
    struct bands bands = {.log = *source->log, .filter = filter, .room = source->prefetch_room};
    bool goes_on = find_bands(source->log, &bands) || fail_memory(error);
    pthread_t threads[MOST_PREFETCHERS];
    size_t prefetchers = start_prefetchers(&bands, threads);
    struct band *band = bands.items, *end = bands.count ? band + bands.count : band;
    for (; goes_on && band < end && !atomic_exchange(&band->is_claimed, true); band++)
        goes_on = read_band(source->log, filter, band->ranks, take, context);
    if (!goes_on)
        bands.room = 0;
    while (prefetchers > 0)
        pthread_join(threads[--prefetchers], NULL);
    for (; band < end; band++) {
        goes_on = goes_on && (band->is_prefetched
                                  ? give_prefetched(band, take, context)
                                  : read_band(source->log, filter, band->ranks, take, context));
        bytes_free(&band->records);
    }
    free(bands.items);
}
