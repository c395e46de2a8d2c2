/* Sets a study up from the log's tables, and frees it. */
#include "analysis/waits/study.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum { LEAST_LINKS = 1 << 14, LINKS_A_RANK = 64, LEAST_PAIRS = 1 << 15, PAIRS_A_RANK = 16 };

static struct strand *new_strand(struct study *study, int32_t rank, uint32_t thread) {
    struct strand *strand = malloc(sizeof *strand);
    if (!strand || !ARRAY_PUSH(study->strands, strand)) {
        free(strand);
        fail_memory(study->error);
        return NULL;
    }
    *strand = (struct strand){.rank = rank,
                              .thread = thread,
                              .index = (uint32_t)study->strands.count - 1,
                              .main = thread == 0 ? strand : study->mains[rank],
                              .now.link.strand = strand,
                              .last_end_ns = INT64_MIN,
                              .factor = 1,
                              .region_usage = MAP_OF(struct usage),
                              .region_work = MAP_OF(int64_t),
                              .speaker = strand};
    return strand;
}

struct strand *study_other_strand(struct study *study, int32_t rank, uint32_t thread) {
    struct strand **known = map_insert(&study->others, timeline_key(rank, thread));
    if (!known) {
        fail_memory(study->error);
        return NULL;
    }
    if (!*known)
        *known = new_strand(study, rank, thread);
    return *known;
}

bool study_goes_on(struct study *study, double done) {
    const struct diagnosis_request *request = study->request;
    if (mpelog_error(study->log))
        fail(study->error, "%s", mpelog_error(study->log));
    if (request->keeps_going && !request->keeps_going(request->context, done < 1 ? done : 1))
        fail(study->error, "the analysis was cancelled");
    return !study->error->failed;
}

void study_add(struct study *study, struct map *sums, uint64_t key, int64_t ns) {
    int64_t *sum = map_insert(sums, key);
    if (sum)
        add_time(sum, ns);
    else
        fail_memory(study->error);
}

uint32_t study_region_of(struct study *study, const mpelog_record *state) {
    return study->roles[state->name].kind == REGION ? study->name_regions[state->name]
                                                    : regions_number(&study->regions, state->text);
}

static void read_ranks(struct study *study) {
    struct doubts *doubts = &study->doubts;
    mpelog_rows *rows = mpelog_rows_open(study->log, MPELOG_TABLE_RANK);
    for (const mpelog_rank *row; (row = mpelog_rows_next(rows));) {
        if (row->rank < 0 || row->rank >= study->ranks || study->mains[row->rank])
            continue;
        struct strand *main = study->mains[row->rank] = new_strand(study, row->rank, 0);
        if (!main)
            break;
        main->is_selected = filter_meets_ranks(&study->filter, row->rank, row->rank);
        main->clock_owner = row->clock_owner;
        int64_t error_ns = time_max(time_max(row->error_ns, row->largest_repair_ns), 0);
        main->clock_error_ns = time_min(error_ns, LIMIT_TIME_NS);
        doubts->largest_error_ns = time_max(doubts->largest_error_ns, main->clock_error_ns);
        doubts->unmeasured_clocks += row->error_ns < 0 && row->clock_owner != 0;
        main->is_unfinished = row->status == MPELOG_DIED || row->status == MPELOG_RUNNING;
        doubts->is_imported |= strcmp(row->clock, "imported") == 0;
    }
    mpelog_rows_close(rows);
}

/* Returns whether some regions are named only in the records. */
static bool read_names(struct study *study) {
    bool has_more_regions = false;
    for (uint32_t id = 0; id < study->name_count; id++) {
        const mpelog_name *name = mpelog_name_at(study->log, id);
        study->roles[id] = role_of_name(name);
        study->own_times[id].loss.name = id;
        has_more_regions |= study->roles[id].kind == REGION_BY_TEXT;
        if (study->roles[id].kind == REGION)
            study->name_regions[id] = regions_number(&study->regions, name->text);
    }
    return has_more_regions;
}

/* Only calls get a column, as a log may have very many other names. */
static void make_columns(struct study *study) {
    uint32_t columns = FIRST_CALL_COLUMN;
    for (uint32_t id = 0; id < study->name_count; id++)
        if (study->roles[id].is_tracers)
            study->own_times[id].column = FLUSH_COLUMN;
        else if (study->roles[id].kind == CALL && !study->roles[id].is_poll)
            study->own_times[id].column = columns++;
    study->own_times_by_rank = calloc(study->strands.count + 1, columns * sizeof(int64_t));
    if (!study->own_times_by_rank)
        fail_memory(study->error);
    for (size_t at = 0; study->own_times_by_rank && at < study->strands.count; at++)
        study->strands.items[at]->own_ns = study->own_times_by_rank + at * columns;
}

static void find_inits(struct study *study) {
    mpelog_rows *rows = mpelog_rows_open(study->log, MPELOG_TABLE_TOTAL);
    for (const mpelog_total *total; (total = mpelog_rows_next(rows));) {
        struct strand *main = study_strand(study, total->rank, 0);
        if (main && total->kind == MPELOG_STATE && total->name < study->name_count)
            main->has_init |= study->roles[total->name].kind == INIT;
    }
    mpelog_rows_close(rows);
}

/* Reads "rank 3", "rank:0-3" or "3". */
static bool parse_rank_target(const char *target, struct filter *ranks) {
    if (strncasecmp(target, "rank", 4) == 0) {
        target += 4 + (tolower((unsigned char)target[4]) == 's');
        target += strspn(target, " :=");
    }
    return filter_parse_ranks(ranks, target);
}

static void assign_change(struct study *study, size_t change, bool may_be_later_region) {
    const char *target = study->request->changes[change].target;
    struct filter ranks = filter_everything();
    bool is_ranks = parse_rank_target(target, &ranks), is_used = false;
    for (size_t at = 0; is_ranks && at < study->strands.count; at++) {
        struct strand *main = study->strands.items[at];
        if (filter_meets_ranks(&ranks, main->rank, main->rank)) {
            main->rank_changes |= UINT64_C(1) << change;
            is_used = true;
        }
    }
    filter_free(&ranks);
    if (is_used)
        study->regions.used_changes |= UINT64_C(1) << change;
    else if (is_ranks || !may_be_later_region)
        study_refuse_change(study, change);
}

bool study_refuse_change(struct study *study, size_t change) {
    return fail(study->error, "the log has no region or rank '%.200s'",
                study->request->changes[change].target);
}

bool study_open(struct study *study) {
    study->filter = study->request->filter ? *study->request->filter : filter_everything();
    study->filter.from_ns =
        time_min(time_max(study->filter.from_ns, -LIMIT_TIME_NS), LIMIT_TIME_NS);
    study->filter.until_ns =
        time_max(time_min(study->filter.until_ns, LIMIT_TIME_NS), study->filter.from_ns);
    study->ranks = mpelog_run_of(study->log)->ranks;
    study->log_end_ns = time_max(time_min(mpelog_run_of(study->log)->end_ns, LIMIT_TIME_NS), 0);
    study->name_count = mpelog_name_count(study->log);
    study->regions = (struct regions){.request = study->request, .numbers = MAP_OF(uint32_t)};
    study->others = MAP_OF(struct strand *);
    study->loss_numbers = MAP_OF(uint32_t);
    study->waiters = study->causers = MAP_OF(struct rank_part);
    study->waits = MAP_OF(struct wait_sum);
    study->steps.error = study->error;
    study->mains = calloc((size_t)study->ranks + 1, sizeof(struct strand *));
    study->roles = calloc(study->name_count + 1, sizeof *study->roles);
    study->name_regions = calloc(study->name_count + 1, sizeof *study->name_regions);
    study->own_times = calloc(study->name_count + 1, sizeof *study->own_times);
    study->path.call_ns = calloc(study->name_count + 1, sizeof *study->path.call_ns);
    if (!study->mains || !study->roles || !study->name_regions || !study->own_times ||
        !study->path.call_ns)
        return fail_memory(study->error);
    if (study->request->change_count > MOST_CHANGES)
        return fail(study->error, "at most %d changes can be made at once", MOST_CHANGES);
    if (!lacks_read(study->log, NULL, &study->lacks, study->error) ||
        !lacks_read(study->log, &study->filter, &study->lacks_of_selected, study->error))
        return false;
    read_ranks(study);
    bool has_more_regions = read_names(study);
    make_columns(study);
    find_inits(study);
    for (size_t change = 0; change < study->request->change_count; change++)
        if (!(study->regions.used_changes >> change & 1))
            assign_change(study, change, has_more_regions);
    study->most_waits = LEAST_PAIRS + PAIRS_A_RANK * study->strands.count;
    size_t links = LEAST_LINKS;
    while (links < LINKS_A_RANK * study->strands.count)
        links *= 2;
    study->link_mask = links - 1;
    study->links = malloc(links * sizeof *study->links);
    return (study->links || fail_memory(study->error)) && venues_open(study) &&
           study_goes_on(study, 0);
}

void study_close(struct study *study) {
    for (size_t at = 0; at < study->strands.count; at++) {
        struct strand *strand = study->strands.items[at];
        agenda_free(study, &strand->needs);
        agenda_free(study, &strand->duties);
        agenda_free(study, &strand->postings);
        stack_free(&strand->regions);
        map_free(&strand->region_usage);
        map_free(&strand->region_work);
        free(strand);
    }
    for (struct need *need; (need = study->spare_needs);) {
        study->spare_needs = need->next_spare;
        free(need);
    }
    lacks_free(&study->lacks);
    lacks_free(&study->lacks_of_selected);
    venues_close(study);
    steps_close(&study->steps);
    regions_free(&study->regions);
    map_free(&study->others);
    map_free(&study->loss_numbers);
    map_free(&study->waiters);
    map_free(&study->causers);
    map_free(&study->waits);
    void *blocks[] = {study->mains,
                      study->roles,
                      study->name_regions,
                      study->own_times,
                      study->strands.items,
                      study->losses.items,
                      study->links,
                      study->path.call_ns,
                      study->path.segments.items,
                      study->path.region_ns,
                      study->own_times_by_rank};
    for (size_t at = 0; at < COUNT_OF(blocks); at++)
        free(blocks[at]);
}
