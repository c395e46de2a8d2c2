/* What goes into a log through slog.h, and what comes out. */
#include "model/record.h"
#include "slog/walk.h"
#include "tests/unit/read_back.h"
#include "tests/unit/slog_api_rig.h"

#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define SECOND INT64_C(1000000000)

enum { WHOLE = 3, FIRST = 2, LAST = 1, MIDDLE = 0 };

static SLOG_uint32 random_word(uint64_t *seed) {
    return (SLOG_uint32)suite_random(seed, suite_random(seed, 2) ? 3 : UINT64_C(1) << 32);
}

static void add_random_lists(SLOG_Irec irec, const SLOG slog, uint64_t *seed) {
    bool is_static = irec->rectype & SLOG_RECTYPE_STATIC_DIAG;
    SLOG_uint32 values[4];
    uint64_t lists = is_static ? 2 : suite_random(seed, 4);
    for (uint64_t list = 0; list < lists; list++) {
        for (size_t index = 0; index < COUNT_OF(values); index++)
            values[index] = random_word(seed);
        int count = is_static ? irec->intvltype + (int)list : (int)suite_random(seed, 5);
        ck_assert((list ? SLOG_Irec_SetArgs : SLOG_Irec_SetAssocs)(irec, slog, count, values) ==
                  SLOG_SUCCESS);
    }
}

/* Many records tie in start and place. Times are no whole nanoseconds. */
static SLOG_Irec random_record(const SLOG slog, uint64_t *seed, double *time, bool by_end) {
    static const SLOG_threadID_t threads[] = {0, 1, 1 << 23, UINT_MAX};
    uint64_t rolls[12];
    for (size_t index = 0; index < COUNT_OF(rolls); index++)
        rolls[index] = suite_random(seed, 1 << 30);
    *time += rolls[0] % 3 ? 0 : (double)(rolls[1] % 100 + 1) / 7000;
    double duration = (double)(rolls[2] % 4) * (rolls[3] % 200 ? 1.0 / 64 : 16);
    SLOG_Irec irec = SLOG_Irec_Create();
    SLOG_Irec_SetMinRec(irec, rolls[4] % 256, rolls[5] % TYPES, rolls[6] % 2, rolls[6] / 2 % 2,
                        by_end ? *time - duration : *time, duration, rolls[7] % 2 * 65535,
                        rolls[8] % 256, threads[rolls[9] % 4], random_word(seed),
                        (int)(rolls[10] % 3), (int)(rolls[11] % 256), threads[rolls[10] % 4]);
    add_random_lists(irec, slog, seed);
    return irec;
}

START_TEST(what_is_written_reads_back_equal_and_in_its_order) {
    enum { COUNT = 20000 };
    bool by_end = _i % 2;
    double origin = _i < 2 ? -3.3 : 1.7e9, time = origin;
    uint64_t seed = 5;
    SLOG slog =
        open_with_types(by_end ? SLOG_SetIncreasingEndtimeOrder : SLOG_SetIncreasingStarttimeOrder);
    MUST(SLOG_SetFrameByteSize(slog, _i < 2 ? 2000 : UINT_MAX));
    for (int index = 0; index < COUNT; index++) {
        SLOG_Irec irec = random_record(slog, &seed, &time, by_end);
        MUST(SLOG_Irec_ToOutputStream(slog, irec));
        SLOG_Irec_Free(irec);
    }
    MUST(SLOG_CloseOutputStream(slog));
    ck_assert_int_eq(suite_count_files(), 1);
    mpelog_close(open_sound_log(API_PATH));

    slog = SLOG_OpenInputStream(API_PATH);
    SLOG types = open_with_types(NULL);
    seed = 5;
    time = origin;
    int status;
    for (int index = 0; index < COUNT; index++) {
        SLOG_Irec written = random_record(types, &seed, &time, by_end);
        SLOG_Irec read = SLOG_Irec_Copy(SLOG_Irec_FromInputStream(slog, &status));
        ck_assert_msg(status == SLOG_SUCCESS && SLOG_Irec_IsEqualTo(written, read), "at %d", index);
        SLOG_Irec_Free(written);
        SLOG_Irec_Free(read);
    }
    for (int repeat = 0; repeat < 2; repeat++)
        ck_assert(!SLOG_Irec_FromInputStream(slog, &status) && status == SLOG_EOF);
    MUST(SLOG_CloseInputStream(slog));
    MUST(SLOG_CloseOutputStream(types));
}
END_TEST

static mpelog_total total_of(mpelog_file *log, const char *name) {
    mpelog_total sum = {0};
    mpelog_rows *rows = mpelog_rows_open(log, MPELOG_TABLE_TOTAL);
    for (const mpelog_total *row; (row = mpelog_rows_next(rows));)
        if (strcmp(mpelog_name_at(log, row->name)->text, name) == 0)
            sum = *row;
    mpelog_rows_close(rows);
    return sum;
}

START_TEST(states_get_depths_and_pieces_add_up) {
    SLOG slog = open_with_types(SLOG_SetIncreasingEndtimeOrder);
    MUST(write_state(slog, 0, FIRST, 0, 1));
    MUST(write_state(slog, 2, WHOLE, 2, 0));
    MUST(write_state(slog, 0, MIDDLE, 2, 1));
    MUST(write_state(slog, 0, LAST, 3, 2));
    MUST(write_state(slog, 1, WHOLE, 0, 10));
    MUST(SLOG_CloseOutputStream(slog));
    mpelog_file *log = open_sound_log(API_PATH);
    static const struct {
        const char *name, *text;
        uint32_t depth;
    } expected[] = {{"one", "", 0},
                    {"zero", "first", 1},
                    {"zero", "middle", 1},
                    {"type 2", "", 2},
                    {"zero", "last", 1}};
    mpelog_query *query = mpelog_query_open(log);
    for (size_t index = 0; index < COUNT_OF(expected); index++) {
        const mpelog_record *record = mpelog_query_next(query);
        ck_assert_str_eq(mpelog_name_at(log, record->name)->text, expected[index].name);
        ck_assert_str_eq(record->text, expected[index].text);
        ck_assert_uint_eq(record->depth, expected[index].depth);
    }
    mpelog_query_close(query);
    ck_assert_uint_eq(mpelog_name_count(log), 3);
    ck_assert_int_eq(total_of(log, "zero").inclusive_ns, 4 * SECOND);
    ck_assert_int_eq(total_of(log, "one").exclusive_ns, 6 * SECOND);
    mpelog_rows *rows = mpelog_rows_open(log, MPELOG_TABLE_SLOG_TYPE);
    const mpelog_slog_type *type = mpelog_rows_next(rows);
    while (type->intvltype != 1)
        type = mpelog_rows_next(rows);
    ck_assert_str_eq(type->classtype, "message");
    ck_assert_str_eq(type->arg_labels, "tag\nsize\n");
    ck_assert(type->assocs == 1 && type->args == 2);
    mpelog_rows_close(rows);
    mpelog_close(log);
}
END_TEST

START_TEST(odd_times_are_kept_and_counted) {
    SLOG slog = open_with_types(SLOG_SetIncreasingStarttimeOrder);
    SLOG_intvlrec_t irecs[3] = {{0}};
    MUST(SLOG_Irec_SetMinRec(&irecs[0], ARROW, 1, 1, 1, 5.0, -1.0, 0, 0, 0, 0, 0, 0, 0));
    MUST(SLOG_Irec_SetDestTaskLabel(&irecs[0], 2, 0, 7));
    MUST(SLOG_Irec_SetMinRec(&irecs[1], STATE, 0, 1, 1, 6.0, -0.5, 0, 0, 0, 0));
    MUST(SLOG_Irec_SetMinRec(&irecs[2], STATE, 0, 1, 1, 1e-300, 1e-12, 0, 0, 0, 0));
    for (size_t index = 0; index < COUNT_OF(irecs); index++)
        MUST(SLOG_Irec_ToOutputStream(slog, &irecs[index]));
    MUST(SLOG_CloseOutputStream(slog));
    mpelog_file *log = open_sound_log(API_PATH);
    ck_assert_uint_eq(warning_count(log, "ambiguous_messages"), 1);
    ck_assert_uint_eq(warning_count(log, "negative_durations"), 1);
    ck_assert_uint_eq(warning_count(log, "late_records"), 1);
    sample_records records = read_plain_records(log);
    const mpelog_record *arrow = &records.items[1];
    ck_assert(arrow->kind == MPELOG_MESSAGE && arrow->peer == 2 && arrow->peer_thread == 7);
    ck_assert(arrow->start_ns == 5 * SECOND && arrow->end_ns == 4 * SECOND);
    free(records.items);
    mpelog_close(log);
    slog = SLOG_OpenInputStream(API_PATH);
    for (size_t index = 0; index < COUNT_OF(irecs); index++)
        ck_assert(SLOG_Irec_IsEqualTo(SLOG_Irec_FromInputStream(slog, NULL), &irecs[index]));
    MUST(SLOG_CloseInputStream(slog));
}
END_TEST

/* A frame size of 0 leaves both defaults. */
static const struct {
    uint32_t frame_size, frames_per_directory, frames, directories;
} shapes[] = {{0, 0, 167, 2}, {66, 1, 1000, 1000}, {371, 2, 112, 56}, {372, 3, 100, 34}};

START_TEST(the_settings_shape_frames_and_directories) {
    SLOG slog = open_with_types(SLOG_SetIncreasingStarttimeOrder);
    if (shapes[_i].frame_size) {
        MUST(SLOG_SetFrameByteSize(slog, shapes[_i].frame_size));
        MUST(SLOG_SetMaxNumOfFramesPerDir(slog, shapes[_i].frames_per_directory));
    }
    for (int index = 0; index < 1000; index++)
        MUST(write_state(slog, 0, WHOLE, index, 0.5));
    MUST(SLOG_CloseOutputStream(slog));
    mpelog_file *log = open_sound_log(API_PATH);
    uint32_t counts[UINT8_MAX + 1] = {0};
    struct slog_walk walk = slog_walk_begin(log, SLOG_TYPE_FRAME);
    for (const struct slog_entry *entry; (entry = slog_walk_next(&walk));)
        counts[entry->section.level]++;
    slog_walk_end(&walk);
    ck_assert_uint_eq(counts[0], shapes[_i].frames);
    ck_assert_uint_eq(counts[1], shapes[_i].directories);
    mpelog_close(log);
}
END_TEST

START_TEST(the_preview_spans_the_records_wherever_they_lie) {
    const int64_t start = (_i ? 1700000000 : -5) * SECOND, end = start + 10 * SECOND;
    FILE *file = fopen("note", "w");
    for (int index = 0; index < 50000; index++)
        fputc(index % 256, file);
    fclose(file);
    SLOG slog = open_with_types(SLOG_SetIncreasingStarttimeOrder);
    MUST(SLOG_SetPreviewStatisticsSize(slog, 40));
    MUST(SLOG_SetPreviewName(slog, "note"));
    ck_assert_int_eq(remove("note"), 0);
    MUST(write_state(slog, 0, WHOLE, (double)start / 1e9, 10));
    MUST(SLOG_CloseOutputStream(slog));
    mpelog_file *log = open_sound_log(API_PATH);
    int fine_bins = 0;
    mpelog_rows *rows = mpelog_rows_open(log, MPELOG_TABLE_SHARE);
    for (const mpelog_share *bin; (bin = mpelog_rows_next(rows));) {
        ck_assert_int_eq(bin->exclusive_ns, time_min(end, bin->start_ns + bin->width_ns) -
                                                time_max(start, bin->start_ns));
        ck_assert_int_ge(bin->width_ns, 1 << 28);
        fine_bins += bin->width_ns == 1 << 28;
    }
    mpelog_rows_close(rows);
    ck_assert(fine_bins == 38 || fine_bins == 39);
    size_t size = 0;
    rows = mpelog_rows_open(log, MPELOG_TABLE_SLOG_PREVIEW);
    for (const mpelog_slog_preview *row; (row = mpelog_rows_next(rows));) {
        ck_assert_uint_eq(row->offset, size);
        ck_assert_mem_eq(row->hex, "000102030405060708090a0b0c0d0e0f10", 34);
        size += strlen(row->hex) / 2;
    }
    mpelog_rows_close(rows);
    ck_assert_uint_eq(size, 50000);
    mpelog_close(log);
}
END_TEST

#ifndef __SANITIZE_ADDRESS__
static size_t heap_in_use(void) {
    return mallinfo2().uordblks + mallinfo2().hblkhd;
}

/* The records alone would take 34 MB. */
START_TEST(memory_stays_bounded) {
    enum { COUNT = 1000000, BOUND = 12 << 20 };
    SLOG slog = open_with_types(SLOG_SetIncreasingEndtimeOrder);
    MUST(SLOG_SetFrameByteSize(slog, 1 << 16));
    int written = 0, read = 0;
    for (int index = 0; index < COUNT; index++)
        written +=
            write_state(slog, 0, WHOLE, (index - index % 2 * 2) / 7.0, (1 + index % 2 * 2) / 7.0);
    ck_assert_uint_lt(heap_in_use(), BOUND);
    MUST(SLOG_CloseOutputStream(slog));
    slog = SLOG_OpenInputStream(API_PATH);
    while (SLOG_Irec_FromInputStream(slog, NULL))
        if (read++ % (COUNT / 10) == 0)
            ck_assert_uint_lt(heap_in_use(), BOUND);
    ck_assert(written == COUNT && read == COUNT);
    MUST(SLOG_CloseInputStream(slog));
}
END_TEST
#endif

static void assert_next(SLOG slog, const char *expected) {
    char text[256] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    MUST(SLOG_Irec_Print(SLOG_Irec_FromInputStream(slog, NULL), out));
    fclose(out);
    ck_assert_str_eq(text, expected);
}

START_TEST(any_log_reads_as_intervals) {
    enum {
        ENVELOPE = MPELOG_HAS_PEER | MPELOG_HAS_PEER_THREAD | MPELOG_HAS_TAG | MPELOG_HAS_BYTES
    };
    const mpelog_record records[] = {
        {0, SECOND / 2, .rank = 1, .thread = 2, .name = 3, .fields = MPELOG_HAS_TEXT, .text = "[x"},
        {SECOND, 3 * SECOND, .kind = MPELOG_MESSAGE, .fields = ENVELOPE, .peer = 1,
         .peer_thread = 4, .tag = 7, .bytes = 5 * SECOND},
        {2 * SECOND, SECOND, .kind = MPELOG_MESSAGE, .fields = ENVELOPE, .peer = MPELOG_OUTSIDE,
         .bytes = 8},
        {3 * SECOND, 3 * SECOND, .rank = 69999},
        {4 * SECOND, 4 * SECOND, .kind = MPELOG_COUNTER, .name = 10001, .fields = MPELOG_HAS_VALUE,
         .value = (INT64_C(2) << 32) + 9}};
    struct sample_log log;
    sample_begin(&log, (mpelog_run){.ranks = 70000, .end_ns = 4 * SECOND}, 10002, 0);
    for (size_t index = 0; index < COUNT_OF(records); index++)
        sample_add(&log, &records[index]);
    sample_finish(&log);
    SLOG slog = SLOG_OpenInputStream(SAMPLE_PATH);
    assert_next(slog,
                "34 0 3 ( 1, 1 )   0.00000000000000000   0.50000000000000000 ( 1 0 2 )  0 { } ");
    assert_next(slog, "53 128 10001 ( 1, 1 )   1.00000000000000000   2.00000000000000000 "
                      "( 0 0 0 ) ( 1 0 4 )  0 { } [ 7 4294967295 ] ");
    assert_next(slog, "53 128 10002 ( 1, 1 )   2.00000000000000000  -1.00000000000000000 "
                      "( 0 0 0 ) ( 65535 0 0 )  0 { } [ 0 8 ] ");
    int status;
    ck_assert(!SLOG_Irec_FromInputStream(slog, &status) && status == SLOG_FAIL);
    assert_next(slog, "46 0 10003 ( 1, 1 )   4.00000000000000000   0.00000000000000000 "
                      "( 0 0 0 )  0 { } [ 9 2 ] ");
    ck_assert(!SLOG_Irec_FromInputStream(slog, &status) && status == SLOG_EOF);
    MUST(SLOG_CloseInputStream(slog));
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("slog.h");
    tcase_add_checked_fixture(cases, suite_enter_directory, suite_leave_directory);
    tcase_add_loop_test(cases, what_is_written_reads_back_equal_and_in_its_order, 0, 4);
    tcase_add_test(cases, states_get_depths_and_pieces_add_up);
    tcase_add_test(cases, odd_times_are_kept_and_counted);
    tcase_add_loop_test(cases, the_settings_shape_frames_and_directories, 0, COUNT_OF(shapes));
    tcase_add_loop_test(cases, the_preview_spans_the_records_wherever_they_lie, 0, 2);
#ifndef __SANITIZE_ADDRESS__
    tcase_add_test(cases, memory_stays_bounded);
#endif
    tcase_add_test(cases, any_log_reads_as_intervals);
    return suite_main("slog_api", cases);
}
