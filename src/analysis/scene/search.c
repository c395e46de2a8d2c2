#include "analysis/scene/search.h"

#include "analysis/log_error.h"
#include "model/rules.h"
#include "slog/query.h"
#include "slog/walk.h"

#include <stdlib.h>

/* A search backward reads windows that grow, so that a near match costs little. */
enum { FIRST_WINDOW_RECORDS = 1 << 14, WINDOW_GROWTH = 4 };

struct search {
    struct scene_source *source;
    const struct search_request *request;
    struct search_result *result;
    struct filter filter;
    bool *matching_names;
    uint64_t cost;
};

static bool matches(const struct search *search, const mpelog_record *record) {
    const struct search_request *request = search->request;
    if ((request->hidden && request->hidden[record->name]) || is_sample(record) ||
        mpelog_name_at(search->source->log, record->name)->is_default)
        return false;
    return search->matching_names[record->name] ||
           (*record->text && strcasestr(record->text, request->text)) ||
           (*record->end_text && strcasestr(record->end_text, request->text));
}

static void keep(struct search *search, const mpelog_record *record, uint64_t ordinal) {
    struct bytes *texts = &search->source->found_texts;
    texts->size = 0;
    bytes_append(texts, record->text, strlen(record->text) + 1);
    size_t end_text = texts->size;
    bytes_append(texts, record->end_text, strlen(record->end_text) + 1);
    if (texts->failed)
        return;
    *search->result = (struct search_result){
        SEARCH_FOUND, *record, {record->start_ns, ordinal}, {record->start_ns, ordinal + 1}};
    search->result->record.text = (const char *)texts->data;
    search->result->record.end_text = (const char *)texts->data + end_text;
}

static void stop_at(struct search *search, int64_t start_ns) {
    search->result->outcome = SEARCH_UNFINISHED;
    search->result->before = search->result->after = (struct search_place){start_ns, 0};
}

/* Goes through the records that start in the filter's window. Backward, the last match stays. */
static void scan(struct search *search) {
    const struct search_request *request = search->request;
    struct search_place at = {search->filter.from_ns, 0};
    mpelog_query *query = slog_query_filtered(search->source->log, &search->filter);
    for (const mpelog_record *record; (record = mpelog_query_next(query)); search->cost++) {
        if (record->start_ns < at.start_ns)
            continue;
        if (record->start_ns > search->filter.until_ns)
            break;
        if (record->start_ns > at.start_ns) {
            at = (struct search_place){record->start_ns, 0};
            if (!request->is_backward && search->cost > search->source->record_budget) {
                stop_at(search, at.start_ns);
                break;
            }
        }
        if (!matches(search, record))
            continue;
        bool is_before =
            at.start_ns < request->place.start_ns ||
            (at.start_ns == request->place.start_ns && at.passed < request->place.passed);
        if (is_before == request->is_backward)
            keep(search, record, at.passed);
        if (!is_before)
            break;
        at.passed++;
    }
    mpelog_query_close(query);
}

/* Moves the window's start back for as long as that adds no more than about so many records. */
static void widen(struct search *search, int64_t earliest_ns, uint64_t records) {
    struct filter *filter = &search->filter, wider = *filter;
    wider.from_ns = filter->from_ns = filter->until_ns;
    uint64_t most = records + slog_estimate_records(search->source->log, filter, UINT64_MAX).read;
    for (int64_t step = filter->until_ns - earliest_ns; step > 0; step /= 2) {
        wider.from_ns = time_max(filter->from_ns - step, earliest_ns);
        if (slog_estimate_records(search->source->log, &wider, most).read > most)
            continue;
        filter->from_ns = wider.from_ns;
        /* Finer steps would gain less than they cost. */
        if (step <= (filter->until_ns - filter->from_ns) / 2 || filter->from_ns == earliest_ns)
            return;
    }
}

static void scan_backward(struct search *search) {
    const mpelog_run *run = &search->source->log->run;
    struct filter *filter = &search->filter;
    uint64_t budget = search->source->record_budget / 2;
    filter->until_ns = time_min(search->request->place.start_ns, run->end_ns);
    for (uint64_t records = FIRST_WINDOW_RECORDS;
         filter->until_ns >= run->start_ns && search->result->outcome == SEARCH_AT_END;
         records *= WINDOW_GROWTH) {
        widen(search, run->start_ns, records < budget ? records : budget);
        scan(search);
        if (search->result->outcome == SEARCH_AT_END && records >= budget &&
            filter->from_ns > run->start_ns && filter->from_ns < search->request->place.start_ns)
            stop_at(search, filter->from_ns);
        filter->until_ns = filter->from_ns - 1;
        records = records < budget ? records : budget;
    }
}

bool search_step(struct scene_source *source, const struct search_request *request,
                 struct search_result *result, struct error *error) {
    *result = (struct search_result){
        .outcome = SEARCH_AT_END, .before = request->place, .after = request->place};
    uint32_t names = mpelog_name_count(source->log);
    struct search search = {source, request, result, filter_everything(), malloc(names + 1), 0};
    if (search.matching_names &&
        scene_source_select_ranks(source, &search.filter, request->first_rank,
                                  request->last_rank)) {
        for (uint32_t id = 0; id < names; id++)
            search.matching_names[id] =
                strcasestr(mpelog_name_at(source->log, id)->text, request->text) != NULL;
        search.filter.from_ns = request->place.start_ns;
        if (request->is_backward)
            scan_backward(&search);
        else
            scan(&search);
    } else {
        fail_memory(error);
    }
    if (source->found_texts.failed)
        fail_memory(error);
    free(search.matching_names);
    filter_free(&search.filter);
    return log_was_read(source->log, error);
}
