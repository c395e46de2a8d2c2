#include "read_back.h"

#include "base/hash.h"
#include "integrity/check/check.h"
#include "suite.h"

mpelog_file *open_sound_log(const char *path) {
    struct error error = {0};
    struct check_report report = {0};
    mpelog_file *log = mpelog_open(path, error.text, sizeof error.text);
    ck_assert_msg(log && check_log(log, &report, &error), "%s", error.text);
    ck_assert_msg(report.problem_count == 0, "%s", report.problems[0]);
    return log;
}

sample_records read_plain_records(mpelog_file *log) {
    sample_records records = {0};
    mpelog_query *query = mpelog_query_open(log);
    for (const mpelog_record *found; (found = mpelog_query_next(query));) {
        mpelog_record record = *found;
        record.name = (uint32_t)hash_span(0, span_of(mpelog_name_at(log, found->name)->text));
        record.text = record.end_text = "";
        if (!ARRAY_PUSH(records, record))
            ck_abort_msg("out of memory");
    }
    mpelog_query_close(query);
    ck_assert_pstr_eq(mpelog_error(log), NULL);
    return records;
}

uint64_t warning_count(mpelog_file *log, const char *key) {
    uint64_t count = 0;
    mpelog_rows *rows = mpelog_rows_open(log, MPELOG_TABLE_WARNING);
    for (const mpelog_warning *row; (row = mpelog_rows_next(rows));)
        count += strcmp(row->key, key) == 0 ? row->count : 0;
    mpelog_rows_close(rows);
    return count;
}
