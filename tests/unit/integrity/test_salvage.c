#include "integrity/salvage/salvage.h"
#include "slog/section.h"
#include "tests/fuzz/harness.h"
#include "tests/unit/read_back.h"
#include "tests/unit/suite.h"
#include "tests/unit/synthetic_run.h"

#include <stdlib.h>

static struct bytes whole;
static sample_records all;
static ARRAY_OF(struct slog_entry) sections;

static void write_log(void) {
    struct synthetic_plan plan = {.seed = 3, .ranks = 3, .threads = 2, .steps = 3};
    struct error error = {0};
    ck_assert(synthetic_run_write(&plan, ".", NULL, &error));
    ck_assert(fuzz_merge(plan.ranks, 48, SAMPLE_PATH, &error));
    ck_assert(fuzz_read_file(SAMPLE_PATH, &whole));
    mpelog_file *log = open_sound_log(SAMPLE_PATH);
    all = read_plain_records(log);
    mpelog_close(log);
    struct slog_entry entry = {.offset = sizeof(struct slog_header)};
    for (; entry.offset < whole.size - sizeof(struct slog_trailer);
         entry.offset += slog_section_size(&entry.section)) {
        memcpy(&entry.section, whole.data + entry.offset, sizeof entry.section);
        ck_assert(ARRAY_PUSH(sections, entry));
    }
}

/* Of the sections of one type that the bytes from `first` to `last` do not touch. */
static uint64_t spared_rows(int type, size_t first, size_t last) {
    uint64_t rows = 0;
    for (const struct slog_entry *entry = sections.items; entry < sections.items + sections.count;
         entry++)
        if (entry->section.type == type && entry->section.level == 0 &&
            (entry->offset > last || entry->offset + slog_section_size(&entry->section) <= first))
            rows += entry->section.rows;
    return rows;
}

/* Returns how many depths are lower than they were. */
static uint64_t expect_part_of_all(const sample_records *kept, bool has_names) {
    uint64_t lowered = 0;
    size_t at = 0;
    for (size_t index = 0; index < kept->count; index++) {
        mpelog_record record = kept->items[index];
        do {
            ck_assert_msg(at < all.count, "record %zu was not in the log", index);
            record.depth = all.items[at].depth;
            record.name = has_names ? record.name : all.items[at].name;
        } while (!sample_same_record(&record, &all.items[at++]));
        lowered += kept->items[index].depth < record.depth;
    }
    return lowered;
}

static struct salvage_report salvage_and_compare(const struct bytes *damaged, size_t first,
                                                 size_t last) {
    struct salvage_report report;
    struct error error = {0};
    fuzz_write_file("damaged.slog", damaged);
    ck_assert_msg(salvage_log("damaged.slog", "out.slog", &report, &error), "%s", error.text);
    mpelog_file *log = open_sound_log("out.slog");
    sample_records kept = read_plain_records(log);
    ck_assert_uint_eq(kept.count, spared_rows(SLOG_TYPE_FRAME, first, last));
    bool has_names = spared_rows(SLOG_TYPE_TABLE + MPELOG_TABLE_NAME, first, last) > 0;
    ck_assert_uint_eq(expect_part_of_all(&kept, has_names), warning_count(log, "changed_depths"));
    if (warning_count(log, "uncounted_losses") == 0)
        ck_assert_uint_eq(warning_count(log, "lost_records"), all.count - kept.count);
    for (size_t loss = 0; loss < SALVAGE_LOSSES; loss++)
        ck_assert_uint_eq(warning_count(log, salvage_warnings[loss].key), report.losses[loss]);
    free(kept.items);
    mpelog_close(log);
    return report;
}

START_TEST(a_sound_log_loses_nothing) {
    write_log();
    struct salvage_report report = salvage_and_compare(&whole, SIZE_MAX, SIZE_MAX);
    ck_assert_uint_eq(report.records, all.count);
    for (size_t loss = 0; loss < SALVAGE_LOSSES; loss++)
        ck_assert_uint_eq(report.losses[loss], 0);
}
END_TEST

static struct salvage_report flip_and_salvage(size_t offset, uint64_t *seed) {
    uint8_t bit = (uint8_t)(1 << suite_random(seed, 8));
    whole.data[offset] ^= bit;
    struct salvage_report report = salvage_and_compare(&whole, offset, offset);
    whole.data[offset] ^= bit;
    ck_assert_uint_eq(report.losses[SALVAGE_UNCOUNTED_LOSSES], 0);
    return report;
}

START_TEST(a_flipped_bit_costs_its_section_alone) {
    write_log();
    uint64_t seed = 1, changed_depths = 0, stand_ins = 0;
    ck_assert_uint_eq(flip_and_salvage(2, &seed).losses[SALVAGE_DAMAGED_BYTES], 16);
    ck_assert_uint_eq(flip_and_salvage(9, &seed).losses[SALVAGE_DAMAGED_BYTES], 16);
    ck_assert_uint_eq(flip_and_salvage(whole.size - 9, &seed).losses[SALVAGE_LOST_ENDS], 1);
    for (size_t index = 0; index < 2 * sections.count; index++) {
        const struct slog_entry *entry = &sections.items[index / 2];
        size_t at = index % 2
                        ? sizeof entry->section + suite_random(&seed, entry->section.stored_size)
                        : suite_random(&seed, sizeof entry->section);
        struct salvage_report report = flip_and_salvage(entry->offset + at, &seed);
        ck_assert_uint_eq(report.losses[SALVAGE_DAMAGED_BYTES], slog_section_size(&entry->section));
        changed_depths += report.losses[SALVAGE_CHANGED_DEPTHS];
        stand_ins += report.losses[SALVAGE_STAND_INS];
    }
    ck_assert_uint_gt(changed_depths, 0);
    ck_assert_uint_gt(stand_ins, 0);
}
END_TEST

START_TEST(a_cut_keeps_the_frames_before_it) {
    write_log();
    uint64_t seed = 2;
    for (size_t index = 2; index < 2 * sections.count; index++) {
        const struct slog_entry *entry = &sections.items[index / 2];
        size_t part = index % 2 ? suite_random(&seed, slog_section_size(&entry->section)) : 0;
        struct bytes cut = {.data = whole.data, .size = entry->offset + part};
        struct salvage_report report = salvage_and_compare(&cut, cut.size, SIZE_MAX);
        ck_assert_uint_eq(report.losses[SALVAGE_LOST_ENDS], 1);
        ck_assert_uint_eq(report.losses[SALVAGE_DAMAGED_BYTES], part);
    }
}
END_TEST

START_TEST(frames_alone_are_enough) {
    write_log();
    struct bytes frames = {0};
    bytes_append(&frames, whole.data + 1, sizeof(struct slog_header));
    for (const struct slog_entry *entry = sections.items; entry < sections.items + sections.count;
         entry++)
        if (entry->section.type == SLOG_TYPE_FRAME)
            bytes_append(&frames, whole.data + entry->offset, slog_section_size(&entry->section));
    fuzz_write_file("damaged.slog", &frames);
    bytes_free(&frames);
    struct salvage_report report;
    ck_assert(salvage_log("damaged.slog", "out.slog", &report, &(struct error){0}));
    mpelog_file *log = open_sound_log("out.slog");
    sample_records kept = read_plain_records(log);
    ck_assert_uint_eq(kept.count, all.count);
    ck_assert_uint_eq(expect_part_of_all(&kept, false), 0);
    ck_assert_int_eq(mpelog_run_of(log)->ranks, 3);
    ck_assert_str_eq(mpelog_name_at(log, 1)->text, "lost_name_1");
    ck_assert_uint_eq(warning_count(log, "uncounted_losses"), 1);
    free(kept.items);
    mpelog_close(log);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("salvage");
    tcase_add_checked_fixture(cases, suite_enter_directory, suite_leave_directory);
    tcase_add_test(cases, a_sound_log_loses_nothing);
    tcase_add_test(cases, a_flipped_bit_costs_its_section_alone);
    tcase_add_test(cases, a_cut_keeps_the_frames_before_it);
    tcase_add_test(cases, frames_alone_are_enough);
    return suite_main("salvage", cases);
}
