#include "harness.h"

#include "analysis/deadlock/deadlock.h"
#include "analysis/lacks.h"
#include "analysis/profile/traffic.h"
#include "analysis/waits/wait_analysis.h"
#include "merge/merge.h"
#include "merge/transport/threads.h"
#include "slog/tables/schema.h"

#include <stdio.h>
#include <stdlib.h>

void fuzz_write_file(const char *path, const struct bytes *content) {
    FILE *file = fopen(path, "wb");
    if (!file || content->failed ||
        fwrite(bytes_as_span(content).data, 1, content->size, file) != content->size ||
        fclose(file) != 0) {
        perror(path);
        abort();
    }
}

bool fuzz_read_file(const char *path, struct bytes *content) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    char piece[4096];
    for (size_t size; (size = fread(piece, 1, sizeof piece, file)) > 0;)
        bytes_append(content, piece, size);
    return fclose(file) == 0 && !content->failed;
}

static const char *here(void *context, int32_t rank) {
    (void)context, (void)rank;
    return ".";
}

static void merge_alone(struct transport *transport, void *context) {
    const struct merge_request *request = context;
    merge_logs(transport, request, &(struct merge_result){0}, request->context);
}

bool fuzz_merge(int32_t ranks, uint32_t frame_records, const char *output, struct error *error) {
    struct merge_request request = {.ranks = ranks,
                                    .directory_of = here,
                                    .context = error,
                                    .scratch_directory = ".",
                                    .output = output,
                                    .frame_records = frame_records};
    return run_worker_threads(1, merge_alone, &request, error) && !error->failed;
}

const char *fuzz_first_problem(const char *path, struct check_report *report) {
    static struct error error;
    error.failed = false;
    mpelog_file *log = mpelog_open(path, error.text, sizeof error.text);
    bool is_read = log && check_log(log, report, &error);
    mpelog_close(log);
    if (!is_read)
        return error.text;
    return report->problem_count ? report->problems[0] : NULL;
}

static void read_tables(mpelog_file *log) {
    for (int table = 0; table < SLOG_TABLE_COUNT; table++) {
        mpelog_rows *rows = mpelog_rows_open(log, (enum mpelog_table)table);
        while (mpelog_rows_next(rows))
            ;
        mpelog_rows_close(rows);
    }
}

static void read_profile(mpelog_file *log, const struct filter *filter) {
    struct error error = {0};
    struct profile profile = {0};
    struct criteria criteria = {0};
    struct traffic traffic;
    struct lacks lacks;
    profile_read(log, filter, &profile, &error);
    traffic_read(log, &(struct breakdown_request){filter, &criteria, NULL}, &traffic, &error);
    lacks_read(log, filter, &lacks, &error);
    free(profile.rows.items);
    traffic_free(&traffic);
    lacks_free(&lacks);
}

static void read_window(mpelog_file *log) {
    struct filter filter = filter_everything();
    filter.from_ns = mpelog_run_of(log)->end_ns / 3;
    filter.until_ns = 2 * filter.from_ns;
    if (filter_add_ranks(&filter, 0, 1) && filter_add_glob(&filter, "*[e-m]*"))
        read_profile(log, &filter);
    filter_free(&filter);
}

static void read_totals(mpelog_file *log) {
    struct filter filter = filter_everything();
    read_profile(log, &filter);
}

static void read_deadlock(mpelog_file *log) {
    struct deadlock_analysis analysis;
    deadlock_analyze(&analysis, log, &(struct error){0});
    deadlock_analysis_free(&analysis);
}

static void read_waits(mpelog_file *log) {
    const struct wait_request request = {
        .scratch_directory = ".", .changes = &(struct what_if){"0", 0.5}, .change_count = 1};
    wait_report_free(analyze_waits(log, &request, &(struct error){0}));
}

/* Each reader opens the log anew, as a failure would end all later reading. */
void fuzz_read_all(const char *path) {
    void (*const readers[])(mpelog_file *) = {read_tables, read_window, read_totals, read_deadlock,
                                              read_waits};
    for (size_t index = 0; index < COUNT_OF(readers); index++) {
        mpelog_file *log = mpelog_open(path, NULL, 0);
        if (!log)
            return;
        readers[index](log);
        mpelog_close(log);
    }
}
