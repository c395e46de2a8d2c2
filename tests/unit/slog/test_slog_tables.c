#include "integrity/check/check.h"
#include "tests/unit/sample_log.h"
#include "tests/unit/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

START_TEST(rows_from_many_sections_come_back) {
    enum { ROWS = 20000, SINGLE_ROWS = 5000 };
    struct sample_log log;
    sample_begin(&log, (mpelog_run){.ranks = ROWS}, 0, 8);
    struct slog_table *table = slog_table_new(MPELOG_TABLE_RANK, log.sink, &log.error);
    for (int32_t rank = 0; rank < ROWS; rank++) {
        mpelog_rank row = {.rank = rank, .host = rank % 2 ? "odd" : NULL, .error_ns = -rank};
        row.repaired_times = UINT64_MAX - (uint64_t)rank;
        slog_table_add(table, &row);
        if (rank < SINGLE_ROWS)
            slog_table_flush(table);
    }
    ck_assert(slog_table_finish(table));
    sample_finish(&log);
    mpelog_file *file = sample_open();
    mpelog_rows *rows = mpelog_rows_open(file, MPELOG_TABLE_RANK);
    int32_t rank = 0;
    for (const mpelog_rank *row; (row = mpelog_rows_next(rows)); rank++)
        if (row->rank != rank || strcmp(row->host, rank % 2 ? "odd" : "") != 0 || *row->clock ||
            row->error_ns != -rank || row->repaired_times != UINT64_MAX - (uint64_t)rank)
            ck_abort_msg("row %d differs", rank);
    ck_assert_int_eq(rank, ROWS);
    mpelog_rows_close(rows);
    mpelog_close(file);
}
END_TEST

START_TEST(names_communicators_and_definitions_come_back) {
    const mpelog_range ranges[] = {{6, -2, 3}, {MPELOG_OUTSIDE, 0, 5}};
    struct sample_log log;
    sample_begin(&log, (mpelog_run){.ranks = 8, .end_ns = 77}, 3, 8);
    sample_add_row(&log, MPELOG_TABLE_COMM,
                   &(mpelog_comm){9, MPELOG_INTERCOMM, "far", ranges, 2, 1});
    sample_finish(&log);
    mpelog_file *file = sample_open();
    ck_assert_int_eq(mpelog_run_of(file)->end_ns, 77);
    ck_assert_uint_eq(mpelog_name_count(file), 3);
    ck_assert_str_eq(mpelog_name_at(file, 2)->text, "name2");
    ck_assert_str_eq(mpelog_name_at(file, 0)->color, "red");
    ck_assert_ptr_null(mpelog_name_at(file, 3));

    mpelog_rows *rows = mpelog_rows_open(file, MPELOG_TABLE_COMM);
    const mpelog_comm *comm = mpelog_rows_next(rows);
    ck_assert(comm->id == 9 && comm->range_count == 2 && comm->first_group_ranges == 1);
    ck_assert(memcmp(comm->ranges, ranges, sizeof ranges) == 0);
    ck_assert_str_eq(comm->name, "far");
    ck_assert_ptr_null(mpelog_rows_next(rows));
    mpelog_rows_close(rows);

    rows = mpelog_rows_open(file, MPELOG_TABLE_DEFINITION);
    const mpelog_definition *definition = mpelog_rows_next(rows);
    while (strcmp(definition->name, "posted_ns") != 0)
        definition = mpelog_rows_next(rows);
    ck_assert(definition->column == 40 && definition->kinds == 1 << MPELOG_MESSAGE);
    mpelog_rows_close(rows);
    mpelog_close(file);
}
END_TEST

START_TEST(a_preview_from_two_workers_has_the_true_share_of_each_bin) {
    enum { END = 4096 };
    struct sample_log log;
    sample_begin(&log, (mpelog_run){.ranks = 2, .end_ns = END}, 2, 8);
    struct slog_preview_plan plan = {.ranks = 2, .end_ns = END, .job_bins = 1024};
    struct slog_summary *first = slog_summary_new(&plan, log.sink, &log.error);
    struct slog_summary *second = slog_summary_new(&plan, log.sink, &log.error);
    ck_assert(slog_summary_add(first, &(mpelog_record){.end_ns = END}));
    ck_assert(slog_summary_add(first, &(mpelog_record){.start_ns = 3, .end_ns = 9, .name = 1}));
    ck_assert(slog_summary_add(second, &(mpelog_record){.end_ns = 6, .rank = 1, .name = 1}));
    ck_assert(slog_summary_flush(first, 0, 0) && slog_summary_flush(second, 1, 1));
    struct bytes packed = {0};
    slog_preview_pack(slog_summary_preview(second), &packed);
    slog_preview_unpack(slog_summary_preview(first), bytes_cursor(&packed));
    ck_assert(!log.error.failed);
    ck_assert(slog_summary_finish(first));
    bytes_free(&packed);
    slog_summary_free(first);
    slog_summary_free(second);
    sample_finish(&log);

    static int64_t fine[2][1024], coarse[2][16];
    mpelog_file *file = sample_open();
    mpelog_rows *rows = mpelog_rows_open(file, MPELOG_TABLE_SHARE);
    for (const mpelog_share *row; (row = mpelog_rows_next(rows));) {
        if (row->width_ns == 4)
            fine[row->name][row->start_ns / 4] += row->exclusive_ns;
        if (row->width_ns == 256)
            coarse[row->name][row->start_ns / 256] += row->exclusive_ns;
    }
    mpelog_rows_close(rows);
    mpelog_close(file);
    ck_assert(memcmp(fine[0], (int64_t[]){3, 0, 3, 4}, 4 * sizeof(int64_t)) == 0);
    ck_assert(memcmp(fine[1], (int64_t[]){5, 6, 1, 0}, 4 * sizeof(int64_t)) == 0);
    ck_assert(fine[0][1023] == 4 && coarse[0][0] == 250 && coarse[1][0] == 12);
}
END_TEST

/* More names than a bin searches one by one, in states that overlap and polls that are folded. */
START_TEST(what_the_framer_and_summary_write_passes_the_check) {
    enum { COUNT = 5000, NAMES = 700, END = COUNT * 100 + 1000 };
    struct sample_log log;
    sample_begin(
        &log,
        (mpelog_run){.ranks = 1, .end_ns = END, .threads = 1, .records = COUNT, .states = COUNT},
        NAMES, 100);
    sample_add_row(&log, MPELOG_TABLE_RANK, &(mpelog_rank){0});
    sample_add_row(&log, MPELOG_TABLE_THREAD, &(mpelog_thread){.records = COUNT, .end_ns = END});
    struct slog_preview_plan plan = {.ranks = 1, .end_ns = END, .records = 1 << 20};
    struct slog_summary *summary = slog_summary_new(&plan, log.sink, &log.error);
    static int64_t ends[COUNT];
    uint64_t seed = 3;
    for (int64_t index = 0; index < COUNT; index++) {
        mpelog_record record = {.start_ns = index * 100, .calls = 1};
        record.name = (uint32_t)suite_random(&seed, NAMES);
        record.end_ns = ends[index] = record.start_ns + (int64_t)suite_random(&seed, 1000);
        record.fields = index % 5 ? 0 : MPELOG_HAS_INSIDE;
        record.inside_ns = (record.end_ns - record.start_ns) / 3;
        for (int64_t earlier = index < 10 ? 0 : index - 10; earlier < index; earlier++)
            record.depth += ends[earlier] > record.start_ns;
        sample_add(&log, &record);
        slog_summary_add(summary, &record);
    }
    ck_assert(slog_summary_finish(summary));
    slog_summary_free(summary);
    sample_finish(&log);
    mpelog_file *file = sample_open();
    struct check_report report;
    ck_assert_msg(check_log(file, &report, &log.error), "%s", log.error.text);
    ck_assert_msg(report.problem_count == 0, "%s", report.problems[0]);
    ck_assert_uint_eq(report.records, COUNT);
    mpelog_close(file);
}
END_TEST

START_TEST(a_failed_write_keeps_the_older_log_and_leaves_nothing_else) {
    struct sample_log log;
    sample_begin(&log, (mpelog_run){.ranks = 5}, 1, 8);
    sample_finish(&log);
    sample_begin(&log, (mpelog_run){.ranks = 6}, 1, 8);
    slog_framer_free(log.framer);
    struct rlimit before, small;
    getrlimit(RLIMIT_FSIZE, &before);
    small = (struct rlimit){100, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
    bool finished = slog_writer_finish(log.writer, NULL);
    setrlimit(RLIMIT_FSIZE, &before);
    ck_assert(!finished);
    ck_assert_str_eq(log.error.text, "cannot write sample.slog: File too large");
    ck_assert_int_eq(suite_count_files(), 1);
    mpelog_file *file = sample_open();
    ck_assert_int_eq(mpelog_run_of(file)->ranks, 5);
    mpelog_close(file);
}
END_TEST

START_TEST(a_log_follows_the_umask_and_needs_its_directory) {
    umask(027);
    struct sample_log log;
    sample_begin(&log, (mpelog_run){0}, 0, 8);
    uint64_t size = sample_finish(&log);
    struct stat status;
    ck_assert_int_eq(stat(SAMPLE_PATH, &status), 0);
    ck_assert_uint_eq(status.st_mode & 0777, 0640);
    ck_assert_uint_eq((uint64_t)status.st_size, size);
    ck_assert_ptr_null(slog_writer_create("absent/a.slog", &log.error));
    ck_assert_str_eq(log.error.text, "cannot write absent/a.slog: No such file or directory");
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("tables");
    tcase_add_checked_fixture(cases, suite_enter_directory, suite_leave_directory);
    tcase_add_test(cases, rows_from_many_sections_come_back);
    tcase_add_test(cases, names_communicators_and_definitions_come_back);
    tcase_add_test(cases, a_preview_from_two_workers_has_the_true_share_of_each_bin);
    tcase_add_test(cases, what_the_framer_and_summary_write_passes_the_check);
    tcase_add_test(cases, a_failed_write_keeps_the_older_log_and_leaves_nothing_else);
    tcase_add_test(cases, a_log_follows_the_umask_and_needs_its_directory);
    return suite_main("slog tables", cases);
}
