/* The functions of slog.h one by one, and how they fail. */
#include "integrity/check/check.h"
#include "model/limits.h"
#include "tests/unit/read_back.h"
#include "tests/unit/slog_api_rig.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static char said[1 << 16];
static size_t heard;
static FILE *real_stderr;

static void start_listening(void) {
    suite_enter_directory();
    real_stderr = stderr;
    stderr = fmemopen(said, sizeof said, "w");
    heard = 0;
}

static void stop_listening(void) {
    fclose(stderr);
    stderr = real_stderr;
    suite_leave_directory();
}

/* One new line, which has these words. */
static bool has_said(const char *words) {
    fflush(stderr);
    const char *line = said + heard;
    heard = strlen(said);
    return strncmp(line, "mpelog: SLOG_", 13) == 0 && strstr(line, words) &&
           strchr(line, '\n') == said + heard - 1;
}

#define REFUSED(call, words) ck_assert_msg((call) == SLOG_FAIL && has_said(words), "%.2000s", said)

START_TEST(tables_refuse_repeats_and_count_their_slots) {
    SLOG slog = open_with_types(SLOG_SetIncreasingStarttimeOrder);
    REFUSED(SLOG_TTAB_AddThreadInfo(slog, 1, 2, 0, 0, 0), "not open");
    REFUSED(SLOG_TTAB_Close(slog), "not open");
    MUST(SLOG_TTAB_Open(slog));
    MUST(SLOG_TTAB_AddThreadInfo(slog, 1, 2, 0, 0, 0));
    MUST(SLOG_TTAB_AddThreadInfo(slog, 2, 1, 0, 0, 0));
    REFUSED(SLOG_TTAB_AddThreadInfo(slog, 1, 2, 5, 5, 5), "already");
    MUST(SLOG_TTAB_Close(slog));
    REFUSED(SLOG_TTAB_Open(slog), "opened before");
    REFUSED(SLOG_RDEF_AddRecDef(slog, 9, 1, 1, 0, 0), "not open");
    REFUSED(SLOG_RDEF_AddExtraRecDef(slog, 2, 1, 1, 0, 0), "already");
    REFUSED(SLOG_RDEF_AddExtraRecDef(slog, 9, 2, 1, 0, 0), "bebit");
    REFUSED(write_state(slog, 9, 3, 0, 1), "type 9 (1, 1) has no record definition");
    MUST(SLOG_RDEF_AddExtraRecDef(slog, 9, 1, 1, 0, 0));
    REFUSED(SLOG_RDEF_AddExtraRecDef(slog, 10, 1, 1, 0, 0), "no extra slot");
    REFUSED(SLOG_PROF_AddExtraIntvlInfo(slog, 0, 1, 1, "state", "x", "red"), "already");
    MUST(SLOG_PROF_AddExtraIntvlInfo(slog, 9, 1, 1, NULL, "nine", NULL));
    REFUSED(SLOG_PROF_AddExtraIntvlInfo(slog, 10, 1, 1, "state", "x", "red"), "no extra slot");
    MUST(write_state(slog, 9, 3, 0, 1));
    REFUSED(write_state(slog, 9, 2, 0, 1), "type 9 (1, 0)");
    MUST(SLOG_CloseOutputStream(slog));
    mpelog_file *log = open_sound_log(API_PATH);
    ck_assert_uint_eq(mpelog_name_count(log), 1);
    ck_assert_str_eq(mpelog_name_at(log, 0)->text, "nine");
    ck_assert(mpelog_run_of(log)->ranks == 3 && mpelog_run_of(log)->threads == 3);
    mpelog_close(log);

    slog = SLOG_OpenOutputStream(API_PATH);
    MUST(SLOG_PROF_Open(slog));
    MUST(SLOG_RDEF_Open(slog));
    MUST(SLOG_PROF_AddIntvlInfo(slog, 0, 1, 1, "state", "a", "red", 0));
    MUST(SLOG_RDEF_AddRecDef(slog, 0, 1, 1, 0, 0));
    REFUSED(SLOG_PROF_AddIntvlInfo(slog, 0, 1, 1, "state", "b", "red", 0), "already");
    REFUSED(SLOG_RDEF_AddRecDef(slog, 0, 1, 1, 1, 1), "already");
    MUST(SLOG_PROF_Close(slog));
    MUST(SLOG_RDEF_Close(slog));
    REFUSED(SLOG_RDEF_AddExtraRecDef(slog, 10, 1, 1, 0, 0), "no extra slot");
    MUST(SLOG_CloseOutputStream(slog));
    mpelog_close(open_sound_log(API_PATH));
}
END_TEST

START_TEST(settings_and_records_are_checked) {
    SLOG slog = open_with_types(NULL);
    REFUSED(write_state(slog, 0, 3, 0, 1), "exactly one");
    MUST(SLOG_SetIncreasingStarttimeOrder(slog));
    MUST(SLOG_SetIncreasingEndtimeOrder(slog));
    REFUSED(write_state(slog, 0, 3, 0, 1), "exactly one");
    MUST(SLOG_CloseOutputStream(slog));

    slog = open_with_types(SLOG_SetIncreasingStarttimeOrder);
    REFUSED(SLOG_SetMaxNumOfFramesPerDir(slog, 0), "at least 1");
    REFUSED(SLOG_SetFrameByteSize(slog, 65), "66");
    REFUSED(SLOG_SetPreviewStatisticsSize(slog, 513), "512");
    REFUSED(SLOG_SetPreviewName(slog, "absent\n"), "absent\\n: No such file");
    REFUSED(SLOG_SetPreviewName(slog, "."), "directory");
    REFUSED(SLOG_CloseInputStream(slog), "open for writing");
    REFUSED(SLOG_TTAB_Open(NULL), "NULL");
    REFUSED(write_state(slog, 0, 3, NAN, 1), "73 years");
    REFUSED(write_state(slog, 0, 3, 0, 3e9), "73 years");
    SLOG_Irec irec = SLOG_Irec_Create();
    REFUSED(SLOG_Irec_ToOutputStream(slog, irec), "empty");
    REFUSED(SLOG_Irec_SetMinRec(irec, 256, 1, 1, 1, 0, 1, 0, 0, 0, 0), "rectype");
    MUST(SLOG_Irec_SetMinRec(irec, SLOG_RECTYPE_STATIC_DIAG, 1, 1, 1, 0, 1, 0, 0, 0, 0));
    static const SLOG_uint32 values[20000];
    REFUSED(SLOG_Irec_SetDestTaskLabel(irec, 1, 1, 1), "only an arrow");
    REFUSED(SLOG_Irec_SetAssocs(irec, slog, 2, values), "associations is 2");
    REFUSED(SLOG_Irec_SetArgs(irec, slog, 1, values), "arguments is 1");
    MUST(SLOG_Irec_SetAssocs(irec, slog, 1, values));
    REFUSED(SLOG_Irec_ToOutputStream(slog, irec), "arguments is 0");
    for (int repeat = 0; repeat < 2; repeat++)
        MUST(SLOG_Irec_SetArgs(irec, slog, 2, values));
    ck_assert_int_eq(irec->bytesize, 34 + 3 * 4);
    MUST(SLOG_Irec_ToOutputStream(slog, irec));
    REFUSED(SLOG_SetIncreasingEndtimeOrder(slog), "after the first record");
    MUST(SLOG_Irec_SetMinRec(irec, STATE, 1, 1, 1, -1, 1, 0, 0, 0, 0));
    MUST(SLOG_Irec_SetArgs(irec, slog, 16000, values));
    REFUSED(SLOG_Irec_SetArgs(irec, slog, 1000, values), "65535");
    MUST(SLOG_Irec_ToOutputStream(slog, irec));
    ck_assert(has_said("out of order"));
    SLOG_Irec_Free(irec);
    MUST(SLOG_CloseOutputStream(slog));
    mpelog_file *log = open_sound_log(API_PATH);
    ck_assert_uint_eq(mpelog_run_of(log)->records, 2);
    mpelog_close(log);
}
END_TEST

START_TEST(a_record_gives_back_its_parts) {
    SLOG_Irec irec = SLOG_Irec_Create();
    ck_assert(SLOG_Irec_IsEmpty(irec) && !SLOG_Irec_IsConsistent(irec));
    MUST(SLOG_Irec_SetMinRec(irec, ARROW + 1, 7, 1, 0, 1.5, 2.5, 3, 4, 5, 6, 8, 9, 10));
    const SLOG_uint32 values[] = {11, 12, 13};
    MUST(SLOG_Irec_SetAssocs(irec, NULL, 2, values));
    MUST(SLOG_Irec_SetArgs(irec, NULL, 3, values));
    MUST(SLOG_Irec_SetArgs(irec, NULL, 1, values + 2));
    SLOG_Irec copy = SLOG_Irec_Copy(irec);
    ck_assert(SLOG_Irec_IsEqualTo(irec, copy) && SLOG_Irec_IsConsistent(copy));
    void *members[] = {&irec->rectype,     &irec->intvltype,  &irec->bebits[0],
                       &irec->bebits[1],   &irec->starttime,  &irec->duration,
                       &irec->origID.node, &irec->origID.cpu, &irec->origID.thread,
                       &irec->destID.node, &irec->destID.cpu, &irec->destID.thread,
                       &irec->instr_addr,  irec->assocs};
    for (size_t index = 0; index < COUNT_OF(members); index++) {
        *(unsigned char *)members[index] ^= 1;
        ck_assert_msg(!SLOG_Irec_IsEqualTo(irec, copy), "member %zu", index);
        *(unsigned char *)members[index] ^= 1;
    }
    irec->bytesize++;
    ck_assert(!SLOG_Irec_IsConsistent(irec));
    SLOG_Irec_Free(irec);

    SLOG_intvlrec_t got;
    MUST(SLOG_Irec_GetMinRec(copy, &got.rectype, &got.intvltype, &got.bebits[0], &got.bebits[1],
                             &got.starttime, &got.duration, &got.origID.node, &got.origID.cpu,
                             &got.origID.thread, &got.instr_addr, &got.destID.node, &got.destID.cpu,
                             &got.destID.thread));
    ck_assert(got.rectype == 129 && got.intvltype == 7 && got.bebits[0] == 1 && got.bebits[1] == 0);
    ck_assert(got.starttime == 1.5 && got.duration == 2.5 && got.instr_addr == 6);
    ck_assert(got.origID.node == 3 && got.origID.cpu == 4 && got.origID.thread == 5);
    ck_assert(got.destID.node == 8 && got.destID.cpu == 9 && got.destID.thread == 10);
    SLOG_uint32 out[3] = {0};
    ck_assert(SLOG_Irec_GetAssocs(copy, 1, out) == SLOG_EOF && out[1] == 0);
    ck_assert(SLOG_Irec_GetAssocs(copy, 3, out) == 2 && out[1] == 12);
    const int capacities[] = {2, 2, 2, 2, 3, 3, 3}, results[] = {SLOG_EOF, 1, 0, SLOG_EOF, 3, 1, 0};
    for (size_t index = 0; index < COUNT_OF(results); index++)
        ck_assert_int_eq(SLOG_Irec_GetArgs(copy, capacities[index], out), results[index]);
    ck_assert(out[0] == 13 && out[1] == 12 && out[2] == 13);
    SLOG_Irec_Free(copy);
}
END_TEST

START_TEST(entries_print_as_they_did) {
    SLOG_recdef_t recdef;
    SLOG_intvlinfo_t info;
    SLOG_RecDef_Assign(&recdef, 500, 1, 0, 2, 3);
    SLOG_IntvlInfo_Assign(&info, 500, 1, 1, "state", "label 50", "gold");
    SLOG_RecDef_Print(&recdef, stderr);
    SLOG_IntvlInfo_Print(&info, stderr);
    fflush(stderr);
    ck_assert_str_eq(said, "[ 500, (1, 0), 2, 3 ][ 500, (1, 1), state, label 50, gold ]");
    SLOG_IntvlInfo_Assign(&info, 0, 1, 1, "", said, "");
    ck_assert_uint_eq(strlen(info.label), SLOG_STRING_LEN - 1);
}
END_TEST

START_TEST(bad_files_are_named_and_an_older_log_survives) {
    ck_assert(!SLOG_OpenOutputStream("absent/log") && has_said("absent/log: No such file"));
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    ck_assert(!SLOG_OpenOutputStream("pipe") && has_said("regular file"));
    ck_assert(!SLOG_OpenInputStream("absent") && has_said("absent: No such file"));
    SLOG slog = open_with_types(SLOG_SetIncreasingStarttimeOrder);
    for (int index = 0; index < 1000; index++)
        MUST(write_state(slog, 0, 3, index, 1));
    ck_assert_int_eq(suite_count_files(), 1);
    MUST(SLOG_CloseOutputStream(slog));

    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    slog = open_with_types(NULL);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, before.rlim_max});
    int status = SLOG_CloseOutputStream(slog);
    setrlimit(RLIMIT_FSIZE, &before);
    REFUSED(status, "api.slog: File too large");
    ck_assert_int_eq(suite_count_files(), 2);

    FILE *file = fopen(API_PATH, "r+");
    fseek(file, 5000, SEEK_SET);
    fputs("damage", file);
    fclose(file);
    slog = SLOG_OpenInputStream(API_PATH);
    int count = 0;
    while (SLOG_Irec_FromInputStream(slog, &status))
        count++;
    ck_assert(count > 0 && count < 1000);
    REFUSED(status, "checksum");
    MUST(SLOG_CloseInputStream(slog));
}
END_TEST

START_TEST(states_past_the_deepest_cost_only_themselves) {
    SLOG slog = open_with_types(SLOG_SetIncreasingStarttimeOrder);
    int written = 0;
    for (int index = 0; index < LIMIT_DEPTH + 2; index++)
        written += write_state(slog, 0, 3, index, 1e6 - 2 * index);
    ck_assert_int_eq(written, LIMIT_DEPTH + 2);
    REFUSED(SLOG_CloseOutputStream(slog), "lacks 2 of its states");
    mpelog_file *log = open_sound_log(API_PATH);
    ck_assert_uint_eq(mpelog_run_of(log)->records, LIMIT_DEPTH);
    ck_assert_uint_eq(warning_count(log, "too_deep"), 2);
    mpelog_close(log);
}
END_TEST

START_TEST(details_that_fit_no_record_are_noticed) {
    struct sample_log sample;
    sample_begin(&sample, (mpelog_run){0}, 0, 0);
    sample_add_row(&sample, MPELOG_TABLE_SLOG_DETAIL, &(mpelog_slog_detail){0});
    sample_finish(&sample);
    SLOG slog = SLOG_OpenInputStream(SAMPLE_PATH);
    int status;
    SLOG_Irec_FromInputStream(slog, &status);
    REFUSED(status, "do not fit");
    MUST(SLOG_CloseInputStream(slog));
    mpelog_file *log = sample_open();
    struct check_report report;
    ck_assert(check_log(log, &report, &sample.error));
    ck_assert_str_eq(report.problems[0], "the SLOG-1 detail table has 1 rows for 0 records");
    mpelog_close(log);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("slog.h");
    tcase_add_checked_fixture(cases, start_listening, stop_listening);
    tcase_add_test(cases, tables_refuse_repeats_and_count_their_slots);
    tcase_add_test(cases, settings_and_records_are_checked);
    tcase_add_test(cases, a_record_gives_back_its_parts);
    tcase_add_test(cases, entries_print_as_they_did);
    tcase_add_test(cases, bad_files_are_named_and_an_older_log_survives);
    tcase_add_test(cases, states_past_the_deepest_cost_only_themselves);
    tcase_add_test(cases, details_that_fit_no_record_are_noticed);
    return suite_main("slog_api_calls", cases);
}
