/* Labelled states, readings, sites and samples, from rank logs to the merged log. */
#include "clog/definitions.h"
#include "clog/writer.h"
#include "merge/merge.h"
#include "merge/transport/threads.h"
#include "tests/unit/read_back.h"
#include "tests/unit/suite.h"

#include <inttypes.h>
#include <stdio.h>

enum { RANKS = 2, ORIGIN = 1000000, BARRIER = CLOG_OWN_FUNCTIONS, SOLVE = 71, STEP, FAULTS, TIMER };

static struct error error;
static struct clog_spool spool;
static struct clog_writer writer;

static void define(struct clog_definition definition) {
    struct bytes encoded = {0};
    clog_definition_encode(&definition, &encoded);
    clog_put_long(&writer, bytes_as_span(&encoded), span_of(""));
    bytes_free(&encoded);
}

#define DEFINE(type, ...) define((struct clog_definition){CLOG_DEFINE_##type, __VA_ARGS__})

/* The ranks number the same two sites differently. */
static uint32_t inner_site(int rank) {
    return 2 + 5 * (uint32_t)rank;
}

static void write_definitions(int rank) {
    DEFINE(PROCESS, {[PROCESS_FIRST_TICK] = ORIGIN}, {{0}});
    DEFINE(CLOCK,
           {[SAMPLE_RANK] = rank,
            [SAMPLE_TICK] = ORIGIN,
            [SAMPLE_REFERENCE] = ORIGIN,
            [SAMPLE_MONOTONIC] = ORIGIN,
            [SAMPLE_TICK_LENGTH] = (int64_t)(1 / CLOG_TICK_LENGTH_UNIT)},
           {{0}});
    DEFINE(FUNCTION, {BARRIER, MPELOG_FAMILY_COLLECTIVE}, {span_of("MPI_Barrier")});
    DEFINE(LABEL, {SOLVE, MPELOG_FAMILY_REGION}, {span_of("solve")});
    DEFINE(LABEL, {STEP, MPELOG_FAMILY_ATTRIBUTE}, {span_of("step")});
    DEFINE(LABEL, {FAULTS, MPELOG_FAMILY_COUNTER}, {span_of("faults")});
    DEFINE(LABEL, {TIMER, MPELOG_FAMILY_SAMPLE}, {span_of("timer")});
    DEFINE(SITE, {inner_site(rank) - 1, 0, 0x10}, {span_of("/app"), span_of("ab")});
    DEFINE(SITE, {inner_site(rank), inner_site(rank) - 1, 0x20}, {span_of("/lib"), span_of("cd")});
    DEFINE(ATTRIBUTE, {512}, {span_of("size"), span_of("int"), span_of("first")});
    DEFINE(ATTRIBUTE, {512}, {span_of("size"), span_of("int"), span_of(rank ? "other" : "last")});
    DEFINE(METADATA, {0}, {span_of("size"), span_of("unit"), span_of("cells")});
    DEFINE(FINISH, {ORIGIN + 1000}, {{0}});
}

static void note(enum clog_code code, uint64_t label, uint64_t traits, uint64_t ns, int64_t value) {
    clog_put_note(&writer, code, clog_label(label, traits), ORIGIN + ns, value);
    clog_commit(&writer);
}

static void write_program(int rank) {
    note(CLOG_BEGIN, SOLVE, 0, 100, 0);
    note(CLOG_READING, FAULTS, CLOG_VALUE, 100, 7);
    clog_put_text_note(&writer, CLOG_BEGIN, clog_label(STEP, CLOG_VALUE | CLOG_TEXT), ORIGIN + 200,
                       -3, span_of("three"));
    clog_put_call(&writer,
                  (struct clog_signature){.what = BARRIER | clog_site_bits(inner_site(rank))},
                  ORIGIN + 300, ORIGIN + 400);
    note(CLOG_END, SOLVE, 0, 500, 0);
    note(CLOG_READING, FAULTS, CLOG_VALUE, 500, 9);
    note(CLOG_INSTANT, STEP, 0, 600, 0);
    note(CLOG_END, SOLVE, 0, 700, 0);
}

static void write_samples(int rank) {
    struct clog_signature timer = clog_label(TIMER, CLOG_VALUE | clog_site_bits(inner_site(rank)));
    clog_put_sample(&writer, timer, 0, ORIGIN + 350, 5000);
    clog_put_sample(&writer, timer, 0, ORIGIN + 50, 5000);
    clog_put_sample(&writer, timer, 9, ORIGIN + 60, 5000);
    clog_commit(&writer);
}

static void write_stream(int rank, uint32_t stream, void (*fill)(int rank)) {
    struct clog_buffer buffer;
    ck_assert(clog_spool_take_buffer(&spool, stream, &buffer, &error));
    clog_writer_start(&writer, &spool, buffer, ORIGIN);
    fill(rank);
    clog_writer_finish(&writer);
}

static const char *here(void *context, int32_t rank) {
    (void)context, (void)rank;
    return ".";
}

static void merge_as_worker(struct transport *transport, void *request) {
    struct error failure = {0};
    merge_logs(transport, request, &(struct merge_result){0}, &failure);
}

static mpelog_file *merged_log(int workers) {
    for (int rank = 0; rank < RANKS; rank++) {
        ck_assert(clog_spool_create(&spool, ".", (struct clog_identity){1, (uint32_t)rank, RANKS},
                                    &error));
        write_stream(rank, CLOG_DEFINITIONS, write_definitions);
        write_stream(rank, 0, write_program);
        write_stream(rank, 1, write_samples);
        clog_spool_close(&spool);
    }
    struct merge_request request = {
        .ranks = RANKS, .directory_of = here, .scratch_directory = ".", .output = SAMPLE_PATH};
    ck_assert(run_worker_threads(workers, merge_as_worker, &request, &error));
    return open_sound_log(SAMPLE_PATH);
}

START_TEST(notes_become_states_events_counters_and_samples) {
    static const char *const expected[] = {
        "event timer sample 0: 50-50 depth 0 value 5000 '' flags 0 sited",
        "state solve region 0: 100-500 depth 0 value 0 '' flags 0",
        "counter faults counter 0: 100-100 depth 0 value 7 '' flags 0",
        "state step attribute 0: 200-1001 depth 1 value -3 'three' flags 1",
        "state MPI_Barrier collective 0: 300-400 depth 2 value 0 '' flags 0 sited",
        "event timer sample 0: 350-350 depth 0 value 5000 '' flags 0 sited",
        "counter faults counter 0: 500-500 depth 0 value 9 '' flags 0",
        "event step attribute 0: 600-600 depth 1 value 0 '' flags 0",
        "event solve region 0: 700-700 depth 1 value 0 '' flags 2"};
    mpelog_file *log = merged_log(_i);
    mpelog_query *query = mpelog_query_open(log);
    mpelog_query_ranks(query, 1, 1);
    for (size_t index = 0; index < COUNT_OF(expected); index++) {
        const mpelog_record *record = mpelog_query_next(query);
        ck_assert_ptr_nonnull(record);
        const mpelog_name *name = mpelog_name_at(log, record->name);
        char line[128];
        snprintf(line, sizeof line,
                 "%s %s %s %u: %" PRId64 "-%" PRId64 " depth %u value %" PRId64 " '%s' flags %u%s",
                 mpelog_kind_word(record->kind), name->text, mpelog_family_word(name->family),
                 record->thread, record->start_ns, record->end_ns, record->depth, record->value,
                 record->text, record->flags, record->site ? " sited" : "");
        ck_assert_str_eq(line, expected[index]);
    }
    ck_assert_ptr_null(mpelog_query_next(query));
    mpelog_query_close(query);
    ck_assert_uint_eq(mpelog_run_of(log)->threads, RANKS);
    ck_assert_uint_eq(warning_count(log, "dropped_records"), RANKS);
    mpelog_close(log);
}

START_TEST(ranks_share_one_row_for_each_site) {
    mpelog_file *log = merged_log(_i);
    mpelog_site outer = {0}, inner = {0};
    int count = 0;
    mpelog_rows *rows = mpelog_rows_open(log, MPELOG_TABLE_SITE);
    for (const mpelog_site *site; (site = mpelog_rows_next(rows)); count++) {
        *(site->caller ? &inner : &outer) = *site;
        ck_assert_str_eq(site->module, site->caller ? "/lib" : "/app");
        ck_assert_str_eq(site->build_id, site->caller ? "cd" : "ab");
    }
    mpelog_rows_close(rows);
    ck_assert_int_eq(count, 2);
    ck_assert(inner.caller == outer.id && outer.offset == 0x10 && inner.offset == 0x20);
    mpelog_query *query = mpelog_query_open(log);
    count = 0;
    for (const mpelog_record *record; (record = mpelog_query_next(query));)
        count += record->site == inner.id;
    mpelog_query_close(query);
    ck_assert_int_eq(count, 3 * RANKS);
    mpelog_close(log);
}

START_TEST(the_last_definition_of_a_rank_counts) {
    mpelog_file *log = merged_log(_i);
    mpelog_rows *rows = mpelog_rows_open(log, MPELOG_TABLE_ATTRIBUTE);
    const mpelog_attribute *attribute = mpelog_rows_next(rows);
    ck_assert_str_eq(attribute->name, "size");
    ck_assert_str_eq(attribute->type, "int");
    ck_assert_str_eq(attribute->value, "last");
    ck_assert_uint_eq(attribute->properties, 512);
    attribute = mpelog_rows_next(rows);
    ck_assert_str_eq(attribute->value, "other");
    ck_assert_int_eq(attribute->rank, 1);
    ck_assert_ptr_null(mpelog_rows_next(rows));
    mpelog_rows_close(rows);
    rows = mpelog_rows_open(log, MPELOG_TABLE_METADATA);
    const mpelog_metadata *pair = mpelog_rows_next(rows);
    ck_assert_str_eq(pair->attribute, "size");
    ck_assert_str_eq(pair->key, "unit");
    ck_assert_str_eq(pair->value, "cells");
    ck_assert_ptr_null(mpelog_rows_next(rows));
    mpelog_rows_close(rows);
    mpelog_close(log);
}

int main(void) {
    TCase *cases = tcase_create("notes");
    tcase_add_checked_fixture(cases, suite_enter_directory, suite_leave_directory);
    tcase_add_loop_test(cases, notes_become_states_events_counters_and_samples, 1, RANKS + 1);
    tcase_add_loop_test(cases, ranks_share_one_row_for_each_site, 1, RANKS + 1);
    tcase_add_loop_test(cases, the_last_definition_of_a_rank_counts, 1, RANKS + 1);
    return suite_main("notes", cases);
}
