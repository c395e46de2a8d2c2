#include "model/limits.h"
#include "slog/file.h"
#include "tests/unit/sample_log.h"
#include "tests/unit/suite.h"

#include <stdlib.h>

static const uint32_t frame_sizes[] = {1, 2, 7, 64, 500, SLOG_FRAME_RECORDS};

static uint64_t count_and_close(mpelog_query *query) {
    uint64_t count = 0;
    while (mpelog_query_next(query))
        count++;
    mpelog_query_close(query);
    return count;
}

static void expect_next(mpelog_query *query, const mpelog_record *expected) {
    const mpelog_record *record = mpelog_query_next(query);
    if (!record || !sample_same_record(record, expected))
        ck_abort_msg("the record at %lld ns is missing or differs", (long long)expected->start_ns);
}

START_TEST(records_written_are_the_records_read) {
    uint64_t seed = (uint64_t)_i;
    sample_records records = sample_random_records(&seed, _i < 2 ? 6000 : 30000);
    sample_write_tiles(&records, frame_sizes[_i]);
    mpelog_file *file = sample_open();
    mpelog_query *query = mpelog_query_open(file);
    for (size_t index = 0; index < records.count; index++)
        expect_next(query, &records.items[index]);
    ck_assert_uint_eq(count_and_close(query), 0);
    ck_assert_pstr_eq(mpelog_error(file), NULL);
    mpelog_close(file);
    free(records.items);
}
END_TEST

static size_t compare_one_query(mpelog_file *file, const sample_records *records, uint64_t *seed) {
    int64_t from = (int64_t)suite_random(seed, SAMPLE_SPAN_NS / 10) * 10;
    int64_t until = from + (int64_t)suite_random(seed, UINT64_C(1) << suite_random(seed, 16));
    bool by_rank = suite_random(seed, 2), by_name = suite_random(seed, 2);
    int32_t rank = (int32_t)suite_random(seed, SAMPLE_RANKS);
    uint32_t kinds = suite_random(seed, 2) ? 15 : (uint32_t)suite_random(seed, 16);
    mpelog_query *query = mpelog_query_open(file);
    mpelog_query_window(query, from, until);
    mpelog_query_kinds(query, kinds);
    if (by_rank) {
        mpelog_query_ranks(query, rank, rank + 1);
        mpelog_query_ranks(query, 0, 0);
    }
    if (by_name) {
        mpelog_query_name(query, "name1?");
        mpelog_query_name(query, "name3");
    }
    size_t found = 0;
    for (const mpelog_record *at = records->items; at < records->items + records->count; at++) {
        if ((at->start_ns > until && at->end_ns > until) ||
            (at->start_ns < from && at->end_ns < from) || !(kinds >> at->kind & 1) ||
            (by_rank && at->rank != rank && at->rank != rank + 1 && at->rank != 0) ||
            (by_name && at->name < 10 && at->name != 3))
            continue;
        expect_next(query, at);
        found++;
    }
    ck_assert_uint_eq(count_and_close(query), 0);
    return found;
}

START_TEST(a_query_equals_a_filter_over_everything) {
    uint64_t seed = 100 + (uint64_t)_i;
    sample_records records = sample_random_records(&seed, 5000);
    sample_write_tiles(&records, frame_sizes[_i]);
    mpelog_file *file = sample_open();
    size_t found = 0;
    for (int round = 0; round < 60; round++)
        found += compare_one_query(file, &records, &seed);
    ck_assert_uint_gt(found, 1000);
    ck_assert_pstr_eq(mpelog_error(file), NULL);
    mpelog_close(file);
    free(records.items);
}
END_TEST

/* Every 256th state lasts until the end of the run if `long_ones`; the first always does. */
static uint64_t write_timeline(int64_t count, bool long_ones) {
    struct sample_log log;
    uint64_t seed = 1;
    sample_begin(&log, (mpelog_run){.ranks = 1}, 2, 256);
    for (int64_t index = 0; index < count; index++) {
        mpelog_record record = {.start_ns = index * 1000, .calls = 1};
        record.end_ns = record.start_ns + (int64_t)suite_random(&seed, 999);
        if (index == 0 || (long_ones && index % 256 == 0))
            record.end_ns = count * 1000;
        sample_add(&log, &record);
    }
    return sample_finish(&log);
}

static uint64_t bytes_for_window(int64_t from, uint64_t expected_records) {
    mpelog_file *file = sample_open();
    mpelog_query *query = mpelog_query_open(file);
    mpelog_query_window(query, from, from + 99999);
    ck_assert_uint_eq(count_and_close(query), expected_records);
    uint64_t bytes = file->bytes_read;
    mpelog_close(file);
    return bytes;
}

START_TEST(a_window_costs_the_same_in_a_run_a_hundred_times_as_long) {
    write_timeline(10000, false);
    uint64_t small = bytes_for_window(9000000, 101);
    write_timeline(1000000, false);
    ck_assert_uint_le(bytes_for_window(900000000, 101), 2 * small);
}
END_TEST

START_TEST(a_long_state_in_every_frame_does_not_make_a_window_read_them_all) {
    uint64_t size = write_timeline(256000, true);
    ck_assert_uint_le(bytes_for_window(255800000, 1100), size / 20);
}
END_TEST

START_TEST(one_rank_of_4096_reads_at_most_a_fiftieth) {
    enum { RANKS = 4096 };
    struct sample_log log;
    sample_begin(&log, (mpelog_run){.ranks = RANKS}, 1, SLOG_FRAME_RECORDS);
    for (int32_t rank = 0; rank < RANKS; rank++) {
        for (int64_t ns = 0; ns < 20; ns++)
            sample_add(&log, &(mpelog_record){.start_ns = ns, .end_ns = ns + 1, .rank = rank});
        slog_framer_end_tile(log.framer);
    }
    uint64_t size = sample_finish(&log);
    mpelog_file *file = sample_open();
    ck_assert_uint_lt(file->bytes_read, 1000);
    mpelog_query *query = mpelog_query_open(file);
    mpelog_query_ranks(query, 3000, 3000);
    ck_assert_uint_eq(count_and_close(query), 20);
    ck_assert_uint_le(file->bytes_read, size / 50);
    mpelog_close(file);
}
END_TEST

START_TEST(a_halo_exchange_with_a_tag_for_each_round_takes_under_five_bytes_a_call) {
    enum { ROUNDS = 20000, CALLS = 5 };
    struct sample_log log;
    uint64_t seed = 5;
    int64_t now = 0;
    sample_begin(&log, (mpelog_run){.ranks = 2}, 3, SLOG_FRAME_RECORDS);
    for (int32_t round = 0; round < ROUNDS; round++) {
        mpelog_record calls[CALLS];
        for (uint32_t call = 0; call < CALLS; call++) {
            calls[call] = (mpelog_record){.name = call / 2, .calls = 1, .tag = round, .bytes = 8};
            calls[call].fields = call < 4 ? MPELOG_HAS_TAG | MPELOG_HAS_BYTES : 0;
            calls[call].start_ns = now += 20 + (int64_t)suite_random(&seed, 16);
            calls[call].end_ns = now += 60 + (int64_t)suite_random(&seed, 128);
        }
        int64_t arrival = now + (int64_t)suite_random(&seed, 256);
        for (uint32_t call = 0; call < CALLS; call++) {
            sample_add(&log, &calls[call]);
            mpelog_record message = calls[call];
            message.kind = MPELOG_MESSAGE;
            message.fields |= MPELOG_HAS_POSTED | MPELOG_HAS_COMPLETED;
            message.posted_ns = message.start_ns - 100 - (int64_t)suite_random(&seed, 256);
            message.completed_ns = now;
            message.end_ns = arrival;
            if (message.name == 1)
                sample_add(&log, &message);
        }
    }
    ck_assert_uint_le(sample_finish(&log), 5 * ROUNDS * CALLS);
}
END_TEST

START_TEST(absent_fields_read_as_zero_and_empty) {
    struct sample_log log;
    sample_begin(&log, (mpelog_run){.ranks = 1}, 1, 8);
    sample_add(&log, &(mpelog_record){.peer = 1,
                                      .tag = 2,
                                      .peer_thread = 3,
                                      .comm = 4,
                                      .bytes = 5,
                                      .inside_ns = 6,
                                      .posted_ns = 7,
                                      .completed_ns = 8,
                                      .value = 9,
                                      .end_value = 10,
                                      .text = "left over"});
    sample_finish(&log);
    mpelog_file *file = sample_open();
    mpelog_query *query = mpelog_query_open(file);
    expect_next(query, &(mpelog_record){.text = "", .end_text = ""});
    ck_assert_uint_eq(count_and_close(query), 0);
    mpelog_close(file);
}
END_TEST

START_TEST(the_longest_texts_are_kept_and_end_their_frames) {
    enum { COUNT = 70 }; /* together they would pass the limit of a section */
    static char text[LIMIT_TEXT_SIZE + 1];
    memset(text, 'x', LIMIT_TEXT_SIZE);
    struct sample_log log;
    sample_begin(&log, (mpelog_run){.ranks = 1}, 1, SLOG_FRAME_RECORDS);
    mpelog_record record = {.fields = MPELOG_HAS_TEXT, .text = text, .end_text = ""};
    for (int index = 0; index < COUNT; index++) {
        record.start_ns = record.end_ns = index;
        text[0] = (char)(index + 1);
        sample_add(&log, &record);
    }
    sample_finish(&log);
    mpelog_file *file = sample_open();
    mpelog_query *query = mpelog_query_open(file);
    for (int index = 0; index < COUNT; index++) {
        record.start_ns = record.end_ns = index;
        text[0] = (char)(index + 1);
        expect_next(query, &record);
    }
    ck_assert_uint_eq(count_and_close(query), 0);
    mpelog_close(file);
}
END_TEST

static const struct {
    mpelog_record record;
    const char *cause;
} refusals[] = {{{.start_ns = -1}, "out of order"},
                {{.end_ns = LIMIT_TIME_NS + 1}, "time"},
                {{.rank = LIMIT_RANKS}, "rank"},
                {{.depth = LIMIT_DEPTH + 1}, "depth"},
                {{.kind = 4}, "kind"}};

START_TEST(the_framer_refuses_what_no_reader_would_take) {
    struct sample_log log;
    sample_begin(&log, (mpelog_run){.ranks = 1}, 1, 8);
    sample_add(&log, &(mpelog_record){0});
    ck_assert(!slog_framer_add(log.framer, &refusals[_i].record) ||
              !slog_framer_end_tile(log.framer));
    ck_assert_ptr_nonnull(strstr(log.error.text, refusals[_i].cause));
    slog_framer_free(log.framer);
    slog_writer_abandon(log.writer);
    ck_assert_int_eq(suite_count_files(), 0);
}
END_TEST

START_TEST(a_query_cannot_be_narrowed_once_it_is_read) {
    write_timeline(10, false);
    mpelog_file *file = sample_open();
    mpelog_query *query = mpelog_query_open(file);
    ck_assert_ptr_nonnull(mpelog_query_next(query));
    mpelog_query_window(query, 0, 1);
    ck_assert_uint_eq(count_and_close(query), 0);
    ck_assert_ptr_nonnull(mpelog_error(file));
    mpelog_close(file);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("records");
    tcase_add_checked_fixture(cases, suite_enter_directory, suite_leave_directory);
    tcase_add_loop_test(cases, records_written_are_the_records_read, 0, COUNT_OF(frame_sizes));
    tcase_add_loop_test(cases, a_query_equals_a_filter_over_everything, 0, COUNT_OF(frame_sizes));
    tcase_add_test(cases, a_window_costs_the_same_in_a_run_a_hundred_times_as_long);
    tcase_add_test(cases, a_long_state_in_every_frame_does_not_make_a_window_read_them_all);
    tcase_add_test(cases, one_rank_of_4096_reads_at_most_a_fiftieth);
    tcase_add_test(cases, a_halo_exchange_with_a_tag_for_each_round_takes_under_five_bytes_a_call);
    tcase_add_test(cases, absent_fields_read_as_zero_and_empty);
    tcase_add_test(cases, the_longest_texts_are_kept_and_end_their_frames);
    tcase_add_loop_test(cases, the_framer_refuses_what_no_reader_would_take, 0, COUNT_OF(refusals));
    tcase_add_test(cases, a_query_cannot_be_narrowed_once_it_is_read);
    return suite_main("slog records", cases);
}
