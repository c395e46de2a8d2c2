#include "base/files.h"
#include "integrity/check/check.h"
#include "slog/section.h"
#include "slog/section_encoder.h"
#include "tests/unit/sample_log.h"
#include "tests/unit/suite.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum outcome { REFUSED, READ_WELL };

static sample_records records;
static uint8_t content[16384];
static size_t size;
static int descriptor;
static struct error error;

static void write_small_log(size_t count, uint32_t frame_records) {
    uint64_t seed = 9;
    records = sample_random_records(&seed, count);
    size = sample_write_tiles(&records, frame_records);
    ck_assert_uint_le(size, sizeof content);
    descriptor = open(SAMPLE_PATH, O_RDWR);
    ck_assert(file_read_at(descriptor, content, size, 0));
}

static void put_back(size_t offset, size_t count) {
    if (!file_write_at(descriptor, content + offset, count, offset))
        ck_abort_msg("cannot rewrite the sample");
}

/* With `exact`, whatever is handed out before a refusal must be what was written. */
static enum outcome read_and_check(bool exact) {
    error.failed = false;
    mpelog_file *file = mpelog_open(SAMPLE_PATH, error.text, sizeof error.text);
    if (!file)
        return REFUSED;
    mpelog_query *query = mpelog_query_open(file);
    size_t count = 0;
    for (const mpelog_record *record; (record = mpelog_query_next(query)); count++)
        if (exact && (count >= records.count || !sample_same_record(record, &records.items[count])))
            ck_abort_msg("record %zu is wrong", count);
    if (exact && count < records.count && !mpelog_error(file))
        ck_abort_msg("records are missing in silence");
    mpelog_query_close(query);
    struct check_report report;
    bool read = check_log(file, &report, &error);
    mpelog_close(file);
    return read ? READ_WELL : REFUSED;
}

static void expect_refusal_with_place(size_t offset) {
    if (read_and_check(true) != REFUSED)
        ck_abort_msg("damage at byte %zu went unnoticed", offset);
    if (strncmp(error.text, SAMPLE_PATH ": ", strlen(SAMPLE_PATH ": ")) != 0 ||
        !strstr(error.text, " at byte "))
        ck_abort_msg("damage at byte %zu gave: %s", offset, error.text);
}

START_TEST(every_flipped_bit_is_found) {
    write_small_log(40, 16);
    ck_assert_int_eq(read_and_check(true), READ_WELL);
    for (size_t bit = 0; bit < size * 8; bit++) {
        content[bit / 8] ^= 1 << bit % 8;
        put_back(bit / 8, 1);
        expect_refusal_with_place(bit / 8);
        content[bit / 8] ^= 1 << bit % 8;
        put_back(bit / 8, 1);
    }
}
END_TEST

START_TEST(every_truncation_is_found) {
    write_small_log(40, 16);
    while (--size > 0) {
        ck_assert_int_eq(ftruncate(descriptor, (off_t)size), 0);
        expect_refusal_with_place(size);
    }
}
END_TEST

/* What a faulty writer would make: wrong content under right checksums. */
START_TEST(wrong_bytes_under_good_checksums_are_read_safely) {
    write_small_log(30, 3);
    uint64_t seed = 4;
    size_t outcomes[2] = {0};
    struct slog_section header;
    for (size_t at = sizeof(struct slog_header); at < size - sizeof(struct slog_trailer);
         at += slog_section_size(&header)) {
        memcpy(&header, content + at, sizeof header);
        for (int round = 0; round < 400; round++) {
            uint8_t copy[sizeof content];
            memcpy(copy, content + at, slog_section_size(&header));
            copy[suite_random(&seed, slog_section_size(&header))] =
                (uint8_t)suite_random(&seed, 256);
            struct slog_section changed;
            memcpy(&changed, copy, sizeof changed);
            changed.body_checksum = slog_checksum(copy + sizeof header, header.stored_size);
            changed.checksum = SLOG_CHECKSUM_OF(&changed);
            memcpy(copy, &changed, sizeof changed);
            file_write_at(descriptor, copy, slog_section_size(&header), at);
            outcomes[read_and_check(false)]++;
        }
        put_back(at, slog_section_size(&header));
    }
    ck_assert_uint_gt(outcomes[REFUSED], 1000);
    ck_assert_uint_gt(outcomes[READ_WELL], 1000);
}
END_TEST

enum { UNKNOWN_TYPE = 200, UNKNOWN_COLUMN = 25, WARNINGS = SLOG_TYPE_TABLE + MPELOG_TABLE_WARNING };

static const struct {
    uint8_t type, flags;
    bool required_column;
    uint64_t rows;
    const char *refusal;
} additions[] = {
    {UNKNOWN_TYPE, 0, true, 1, NULL},
    {UNKNOWN_TYPE, SLOG_REQUIRED, false, 1, "newer mpelog: it requires sections of"},
    {WARNINGS, SLOG_REQUIRED, false, 1, NULL},
    {WARNINGS, 0, true, 1, "requires the unknown column 25"},
    {WARNINGS, 0, false, UINT64_C(1) << 40, "past the limit"},
    {SLOG_TYPE_TABLE + MPELOG_TABLE_NAME, 0, false, UINT64_C(1) << 40, "past the limit"}};

START_TEST(the_unknown_is_skipped_unless_it_is_required) {
    struct sample_log log;
    sample_begin(&log, (mpelog_run){0}, 0, 8);
    struct slog_section_encoder encoder = {.sink = log.sink, .error = &log.error};
    struct slog_section header = slog_section_empty(additions[_i].type);
    header.flags = additions[_i].flags;
    header.rows = additions[_i].rows;
    slog_section_begin(&encoder, header.rows);
    slog_section_add_column(&encoder, UNKNOWN_COLUMN, additions[_i].required_column,
                            &(struct bytes){.data = (uint8_t *)"new", .size = 3});
    ck_assert(slog_section_put(&encoder, header));
    slog_section_encoder_free(&encoder);
    sample_finish(&log);
    ck_assert_int_eq(read_and_check(true), additions[_i].refusal ? REFUSED : READ_WELL);
    if (additions[_i].refusal)
        ck_assert_msg(strstr(error.text, additions[_i].refusal), "%s", error.text);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("damage");
    tcase_add_checked_fixture(cases, suite_enter_directory, suite_leave_directory);
    tcase_add_test(cases, every_flipped_bit_is_found);
    tcase_add_test(cases, every_truncation_is_found);
    tcase_add_test(cases, wrong_bytes_under_good_checksums_are_read_safely);
    tcase_add_loop_test(cases, the_unknown_is_skipped_unless_it_is_required, 0,
                        COUNT_OF(additions));
    return suite_main("slog damage", cases);
}
