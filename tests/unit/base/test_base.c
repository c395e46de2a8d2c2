#include "base/array.h"
#include "base/error.h"
#include "base/files.h"
#include "base/heap.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "tests/unit/suite.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

START_TEST(varints_come_back_and_a_short_one_is_noticed) {
    struct bytes bytes = {0};
    for (int bit = 0; bit < 64; bit++) {
        bytes_varint(&bytes, UINT64_MAX >> bit);
        bytes_signed(&bytes, INT64_MIN >> bit);
    }
    bytes_span(&bytes, span_of("end"));
    bytes_append(&bytes, "\x80", 1);
    struct cursor in = bytes_cursor(&bytes);
    for (int bit = 0; bit < 64; bit++) {
        ck_assert_uint_eq(cursor_varint(&in), UINT64_MAX >> bit);
        ck_assert_int_eq(cursor_signed(&in), INT64_MIN >> bit);
    }
    struct span span = cursor_span(&in);
    ck_assert(span.size == 3 && memcmp(span.data, "end", 3) == 0 && !in.overrun);
    ck_assert(cursor_varint(&in) == 0 && in.overrun);
    bytes_free(&bytes);
}
END_TEST

START_TEST(containers_grow_and_bytes_refuse_an_impossible_size) {
    struct bytes bytes = {0};
    ck_assert(!bytes_reserve(&bytes, SIZE_MAX) && bytes.failed);
    ARRAY_OF(int64_t) numbers = {0};
    for (int64_t number = 0; number < 100; number++)
        ck_assert(ARRAY_PUSH(numbers, number * number));
    ck_assert(numbers.count == 100 && numbers.items[3] == 9 && numbers.items[99] == 9801);
    for (size_t count = 0; count <= 9; count++)
        for (size_t root = 0; root <= count; root++)
            ck_assert_uint_eq(LOWER_BOUND(count, at, numbers.items[at] < (int64_t)(root * root)),
                              root);
    free(numbers.items);
}
END_TEST

typedef ARRAY_OF(uint64_t) number_heap;

static bool is_less(const uint64_t *left, const uint64_t *right) {
    return *left < *right;
}

DEFINE_HEAP(numbers, number_heap, is_less)

START_TEST(a_heap_always_gives_the_least_of_what_it_holds) {
    enum { VALUES = 100, STEPS = 40000 };
    uint64_t seed = 1, held[VALUES] = {0};
    number_heap heap = {0};
    for (int step = 0; step < STEPS || heap.count; step++) {
        /* It grows and shrinks by turns, so that it is often empty and often hundreds deep. */
        uint64_t value = suite_random(&seed, VALUES), least = 0;
        uint64_t push_odds = step >= STEPS ? 0 : step / 1000 % 2 ? 1 : 7;
        if (!heap.count || suite_random(&seed, 10) < push_odds) {
            ck_assert(numbers_push(&heap, value));
            held[value]++;
            continue;
        }
        while (!held[least])
            least++;
        held[least]--;
        ck_assert_uint_eq(heap.items[0], least);
        if (suite_random(&seed, 4) == 0) {
            numbers_replace_top(&heap, value);
            held[value]++;
        } else {
            ck_assert_uint_eq(numbers_pop(&heap), least);
        }
    }
    for (int value = 0; value < VALUES; value++)
        ck_assert_uint_eq(held[value], 0);
    free(heap.items);
}
END_TEST

START_TEST(a_map_equals_an_array_through_insertions_and_removals) {
    enum { KEYS = 300 };
    uint64_t seed = 1, expected[KEYS] = {0}, key;
    struct map map = MAP_OF(uint64_t);
    for (uint64_t step = 1; step < 50000; step++) {
        key = suite_random(&seed, KEYS);
        uint64_t *value = map_find(&map, key << 40);
        if ((value ? *value : 0) != expected[key])
            ck_abort_msg("the map differs at step %d", (int)step);
        expected[key] = value && suite_random(&seed, 2) ? 0 : step;
        if (expected[key])
            *(uint64_t *)map_insert(&map, key << 40) = step;
        else
            map_remove(&map, value);
    }
    size_t position = 0;
    for (uint64_t *value; (value = map_next(&map, &position, &key));)
        expected[key >> 40] -= *value;
    ck_assert_mem_eq(expected, (uint64_t[KEYS]){0}, sizeof expected);
    map_free(&map);
}
END_TEST

START_TEST(labels_have_three_digits) {
    struct label labels[] = {duration_label(870),    duration_label(1250000),
                             duration_label(999700), duration_label(-15300),
                             size_label(3565158),    count_label(1234567)};
    const char *expected[] = {"870 ns", "1.25 ms", "1.00 ms", "-15.3 us", "3.40 MiB", "1,234,567"};
    for (size_t index = 0; index < COUNT_OF(labels); index++)
        ck_assert_str_eq(labels[index].text, expected[index]);
}
END_TEST

START_TEST(the_first_failure_is_kept) {
    struct error error = {0};
    errno = ENOENT;
    ck_assert(!fail_errno(&error, "cannot read %s", "a") && !fail_memory(&error));
    ck_assert_str_eq(error.text, "cannot read a: No such file or directory");
}
END_TEST

START_TEST(a_scratch_file_has_no_name_and_a_short_read_fails) {
    int file = file_open_scratch(".");
    char text[4] = "";
    ck_assert(file_write_at(file, "abcd", 4, 10) && file_read_at(file, text, 3, 11));
    ck_assert_str_eq(text, "bcd");
    ck_assert(!file_read_at(file, text, 3, 12) && errno == ENODATA);
    ck_assert_int_eq(suite_count_files(), 0);
    close(file);
}
END_TEST

START_TEST(controls_and_broken_utf8_are_spelled_out) {
    struct bytes room = {0};
    const char *fine = "caf\xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x8c\x8d";
    ck_assert_str_eq(text_printable(&room, fine), fine);
    ck_assert_str_eq(text_printable(&room, "\x1b[2J\n\x7f\xc2\x9b"), "\\x1b[2J\\n\\x7f\\xc2\\x9b");
    ck_assert_str_eq(text_printable(&room, "\xc0\xaf\xed\xa0\x80\xe6\x97"),
                     "\\xc0\\xaf\\xed\\xa0\\x80\\xe6\\x97");
    ck_assert_str_eq(text_as_utf8(&room, "\n\xff\xc3\xa9"), "\n\xef\xbf\xbd\xc3\xa9");
    bytes_free(&room);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("base");
    tcase_add_checked_fixture(cases, suite_enter_directory, suite_leave_directory);
    tcase_add_test(cases, varints_come_back_and_a_short_one_is_noticed);
    tcase_add_test(cases, containers_grow_and_bytes_refuse_an_impossible_size);
    tcase_add_test(cases, a_heap_always_gives_the_least_of_what_it_holds);
    tcase_add_test(cases, a_map_equals_an_array_through_insertions_and_removals);
    tcase_add_test(cases, labels_have_three_digits);
    tcase_add_test(cases, the_first_failure_is_kept);
    tcase_add_test(cases, a_scratch_file_has_no_name_and_a_short_read_fails);
    tcase_add_test(cases, controls_and_broken_utf8_are_spelled_out);
    return suite_main("base", cases);
}
