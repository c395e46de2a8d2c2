/* Damage to a rank log changes nothing, or is named. What is not flagged is then still true. */
#include "clog/format.h"
#include "model/record.h"
#include "tests/fuzz/harness.h"
#include "tests/unit/read_back.h"
#include "tests/unit/suite.h"
#include "tests/unit/synthetic_run.h"

#include <stdlib.h>
#include <unistd.h>

#define VICTIM "rank-1.clog"

enum { RANKS = 2, DOUBTS = MPELOG_OPEN | MPELOG_UNMATCHED | MPELOG_AMBIGUOUS };

static struct bytes whole;
static sample_records all;
static ARRAY_OF(size_t) block_starts; /* and the end of the file */

static mpelog_file *merge(void) {
    struct error error = {0};
    ck_assert_msg(fuzz_merge(RANKS, 0, SAMPLE_PATH, &error), "%s", error.text);
    return open_sound_log(SAMPLE_PATH);
}

static void write_run(uint32_t threads, uint32_t steps) {
    struct synthetic_plan plan = {.seed = 5, .ranks = RANKS, .threads = threads, .steps = steps};
    ck_assert(synthetic_run_write(&plan, ".", NULL, &(struct error){0}));
    ck_assert(fuzz_read_file(VICTIM, &whole));
    mpelog_file *log = merge();
    ck_assert_uint_eq(warning_count(log, "torn_blocks"), 0);
    all = read_plain_records(log);
    mpelog_close(log);
    struct clog_block block;
    for (size_t at = 0; at < whole.size; at += sizeof block + block.size) {
        memcpy(&block, whole.data + at, sizeof block);
        ck_assert(ARRAY_PUSH(block_starts, at));
    }
    ck_assert(ARRAY_PUSH(block_starts, whole.size));
}

static bool names_place(mpelog_file *log, size_t first, size_t last) {
    bool is_named = false;
    mpelog_rows *rows = mpelog_rows_open(log, MPELOG_TABLE_WARNING);
    for (const mpelog_warning *row; (row = mpelog_rows_next(rows));) {
        const char *words = strstr(row->text, " at byte ");
        size_t offset = words ? strtoul(words + strlen(" at byte "), NULL, 10) : SIZE_MAX;
        is_named |= strstr(row->text, VICTIM) && offset >= first && offset <= last;
    }
    mpelog_rows_close(rows);
    return is_named;
}

/* Depths and completions are left out: a lost block may hold the one's cause and the other. */
static void expect_no_wrong_record(const sample_records *found) {
    size_t at = 0;
    for (size_t index = 0; index < found->count; index++) {
        mpelog_record record = found->items[index];
        if (record.flags & DOUBTS)
            continue;
        do {
            if (at == all.count)
                ck_abort_msg("the %s of rank %d at %lld ns is wrong", mpelog_kind_word(record.kind),
                             record.rank, (long long)record.start_ns);
            record.depth = all.items[at].depth;
            if (!(found->items[index].fields & MPELOG_HAS_COMPLETED)) {
                record.completed_ns = all.items[at].completed_ns;
                record.fields =
                    found->items[index].fields | (all.items[at].fields & MPELOG_HAS_COMPLETED);
            }
        } while (!sample_same_record(&record, &all.items[at++]));
    }
}

/* Returns the number of lost blocks. */
static uint64_t merge_damaged(size_t size, size_t first, size_t last) {
    fuzz_write_file(VICTIM, &(struct bytes){.data = whole.data, .size = size});
    mpelog_file *log = merge();
    sample_records found = read_plain_records(log);
    uint64_t lost = warning_count(log, "torn_blocks");
    if (lost > 0) {
        ck_assert_msg(names_place(log, first, last), "byte %zu is not named", last);
    } else {
        ck_assert_msg(found.count == all.count, "damage at byte %zu went unnoticed", last);
        for (size_t index = 0; index < all.count; index++)
            if (!sample_same_record(&found.items[index], &all.items[index]))
                ck_abort_msg("damage at byte %zu changed record %zu in silence", last, index);
    }
    /* The first two blocks are the copies of the definitions, and so of the names. */
    if (size >= block_starts.items[1])
        expect_no_wrong_record(&found);
    free(found.items);
    mpelog_close(log);
    return lost;
}

static uint64_t flip_and_merge(size_t block, size_t at, uint64_t *seed) {
    size_t start = block_starts.items[block];
    uint8_t bit = (uint8_t)(1 << suite_random(seed, 8));
    whole.data[start + at] ^= bit;
    uint64_t lost = merge_damaged(whole.size, start, start);
    whole.data[start + at] ^= bit;
    return lost;
}

static size_t place_in_records(size_t block, uint64_t *seed) {
    size_t size = block_starts.items[block + 1] - block_starts.items[block];
    return sizeof(struct clog_block) + suite_random(seed, size - sizeof(struct clog_block));
}

START_TEST(a_flipped_bit_is_named_even_in_the_last_block) {
    write_run(2, 4);
    uint64_t seed = 1;
    for (size_t block = 0; block + 1 < block_starts.count; block++) {
        for (size_t field = 0; field < sizeof(struct clog_block); field += 4)
            ck_assert_uint_eq(flip_and_merge(block, field + suite_random(&seed, 4), &seed), 1);
        for (int round = 0; round < 4; round++)
            ck_assert_uint_eq(flip_and_merge(block, place_in_records(block, &seed), &seed),
                              block >= 2);
    }
}
END_TEST

START_TEST(a_cut_is_named_even_between_blocks) {
    write_run(2, 4);
    uint64_t seed = 2;
    for (size_t block = 0; block + 1 < block_starts.count; block++) {
        size_t start = block_starts.items[block];
        size_t parts[] = {0, 1, sizeof(struct clog_block), place_in_records(block, &seed)};
        for (size_t index = 0; index < COUNT_OF(parts); index++)
            ck_assert_uint_gt(merge_damaged(start + parts[index], start, start + parts[index]), 0);
    }
}
END_TEST

START_TEST(what_spans_a_lost_block_is_flagged) {
    write_run(1, 3000);
    ck_assert_uint_ge(block_starts.count, 6);
    uint64_t seed = 3;
    for (size_t block = 2; block + 1 < block_starts.count; block++) {
        ck_assert_uint_eq(flip_and_merge(block, 0, &seed), 1);
        ck_assert_uint_eq(flip_and_merge(block, place_in_records(block, &seed), &seed), 1);
    }
}
END_TEST

START_TEST(a_zeroed_last_block_is_named_without_the_live_file) {
    write_run(1, 4);
    ck_assert_int_eq(unlink("rank-1.live"), 0);
    size_t start = block_starts.items[block_starts.count - 2];
    memset(whole.data + start, 0, whole.size - start);
    ck_assert_uint_eq(merge_damaged(whole.size, start, start), 1);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("damage");
    tcase_add_checked_fixture(cases, suite_enter_directory, suite_leave_directory);
    tcase_add_test(cases, a_flipped_bit_is_named_even_in_the_last_block);
    tcase_add_test(cases, a_cut_is_named_even_between_blocks);
    tcase_add_test(cases, what_spans_a_lost_block_is_flagged);
    tcase_add_test(cases, a_zeroed_last_block_is_named_without_the_live_file);
    return suite_main("merge damage", cases);
}
