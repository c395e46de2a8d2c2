#include "model/filter.h"
#include "model/tally.h"
#include "tests/unit/suite.h"

enum { A, B, C, NAMES, MOST_STATES = 4 };

struct state {
    uint32_t name;
    int64_t start, end, inside;
};

static const struct {
    struct state states[MOST_STATES];
    int64_t from, until; /* no window if both are 0 */
    int64_t inclusive[NAMES], exclusive[NAMES];
} profiles[] = {
    /* Nested, overlapping, and overlapping below the top. */
    {{{A, 0, 100, 0}, {B, 10, 40, 0}, {C, 20, 25, 0}}, 0, 0, {100, 30, 5}, {70, 25, 5}},
    {{{A, 0, 50, 0}, {B, 30, 80, 0}}, 0, 0, {50, 50, 0}, {30, 50, 0}},
    {{{A, 0, 100, 0}, {B, 10, 30, 0}, {C, 20, 60, 0}}, 0, 0, {100, 20, 40}, {50, 10, 40}},
    /* Nested in itself, and overlapping itself. */
    {{{A, 0, 100, 0}, {B, 10, 90, 0}, {A, 20, 50, 0}}, 0, 0, {100, 80, 0}, {50, 50, 0}},
    {{{A, 0, 50, 0}, {A, 30, 80, 0}, {A, 90, 95, 0}}, 0, 0, {85, 0, 0}, {85, 0, 0}},
    /* Ties and no length. */
    {{{A, 5, 20, 0}, {B, 5, 20, 0}, {C, 20, 20, 0}, {C, 20, 21, 0}}, 0, 0, {15, 15, 1}, {0, 15, 1}},
    /* Folded polls: alone, inside a state, and with a state inside them. */
    {{{B, 10, 90, 7}}, 0, 0, {0, 7, 0}, {0, 7, 0}},
    {{{A, 0, 100, 0}, {B, 10, 90, 7}}, 0, 0, {100, 7, 0}, {93, 7, 0}},
    {{{A, 0, 100, 0}, {B, 10, 90, 7}, {C, 30, 60, 0}}, 0, 0, {100, 7, 30}, {63, 7, 30}},
    /* Windows. */
    {{{A, 0, 100, 0}, {B, 10, 40, 0}, {C, 50, 70, 0}}, 30, 55, {25, 10, 5}, {10, 10, 5}},
    {{{A, 0, 100, 0}, {B, 0, 80, 20}}, 40, 90, {50, 10, 0}, {40, 10, 0}}};

START_TEST(times_equal_those_worked_out_by_hand) {
    struct error error = {0};
    struct tally tally = tally_new(&error);
    if (profiles[_i].until) {
        tally.from_ns = profiles[_i].from;
        tally.until_ns = profiles[_i].until;
    }
    for (int index = 0; index < MOST_STATES && profiles[_i].states[index].end; index++) {
        struct state state = profiles[_i].states[index];
        ck_assert(
            tally_add(&tally, &(mpelog_record){.name = state.name,
                                               .start_ns = state.start,
                                               .end_ns = state.end,
                                               .inside_ns = state.inside,
                                               .fields = state.inside ? MPELOG_HAS_INSIDE : 0}));
    }
    tally_finish(&tally);
    for (uint32_t name = 0; name < NAMES; name++) {
        const mpelog_total *total = tally_find(&tally, &(mpelog_total){.name = name});
        ck_assert_int_eq(total ? total->inclusive_ns : 0, profiles[_i].inclusive[name]);
        ck_assert_int_eq(total ? total->exclusive_ns : 0, profiles[_i].exclusive[name]);
    }
    tally_free(&tally);
}
END_TEST

START_TEST(times_of_mixed_threads_equal_a_count_of_each_nanosecond) {
    enum { THREADS = 3, SPAN = 400 };
    uint64_t seed = (uint64_t)_i;
    int owner[THREADS][2 * SPAN] = {0}, covering[THREADS][2 * SPAN] = {0};
    struct error error = {0};
    struct tally tally = tally_new(&error);
    for (int64_t start = 0; start < SPAN; start += (int64_t)suite_random(&seed, 8)) {
        mpelog_record record = {.start_ns = start, .name = (uint32_t)suite_random(&seed, NAMES)};
        record.thread = (uint32_t)suite_random(&seed, THREADS);
        record.end_ns = start + (int64_t)suite_random(&seed, UINT64_C(1) << suite_random(&seed, 8));
        ck_assert(tally_add(&tally, &record));
        for (int64_t ns = start; ns < record.end_ns; ns++)
            covering[record.thread][ns] |= owner[record.thread][ns] = 1 << record.name;
    }
    tally_finish(&tally);
    for (uint32_t name = 0; name < NAMES; name++) {
        int64_t inclusive = 0, exclusive = 0;
        for (int thread = 0; thread < THREADS; thread++)
            for (int ns = 0; ns < 2 * SPAN; ns++) {
                inclusive += covering[thread][ns] >> name & 1;
                exclusive += owner[thread][ns] >> name & 1;
            }
        const mpelog_total *total = tally_find(&tally, &(mpelog_total){.name = name});
        ck_assert_int_eq(total->inclusive_ns, inclusive);
        ck_assert_int_eq(total->exclusive_ns, exclusive);
    }
    tally_free(&tally);
}
END_TEST

START_TEST(a_long_chain_of_overlaps_is_not_deep) {
    struct error error = {0};
    struct tally tally = tally_new(&error);
    for (int64_t ns = 0; ns < 3 * LIMIT_DEPTH; ns++)
        tally_add(&tally, &(mpelog_record){.start_ns = ns, .end_ns = ns + 2});
    ck_assert(!error.failed);
    for (int64_t ns = 0; ns < 2 * LIMIT_DEPTH; ns++)
        tally_add(&tally, &(mpelog_record){.start_ns = ns, .end_ns = INT32_MAX, .rank = 1});
    ck_assert(error.failed);
    tally_free(&tally);
}
END_TEST

START_TEST(traffic_has_the_messages_between_ranks) {
    struct error error = {0};
    struct tally tally = tally_new(&error);
    mpelog_record record = {.peer = 1, .bytes = 8, .calls = 3};
    record.fields = MPELOG_HAS_PEER | MPELOG_HAS_BYTES;
    tally_add(&tally, &record);
    record.kind = MPELOG_MESSAGE;
    tally_add(&tally, &record);
    tally_add(&tally, &record);
    record.peer = MPELOG_OUTSIDE;
    tally_add(&tally, &record);
    ck_assert_uint_eq(tally.traffic.count, 1);
    const mpelog_traffic *pair = map_find(&tally.traffic, traffic_key(0, 1));
    ck_assert(pair->messages == 2 && pair->bytes == 16);
    const mpelog_total *total = tally_find(&tally, &(mpelog_total){.kind = MPELOG_MESSAGE});
    ck_assert(total->records == 3 && total->calls == 9 && total->bytes == 24);
    tally_free(&tally);
}
END_TEST

START_TEST(times_are_read_as_people_type_them) {
    static const struct {
        const char *text;
        int64_t ns;
    } good[] = {{"1.5s", 1500000000},
                {" 200 us ", 200000},
                {"200\xc2\xb5s", 200000},
                {"0", 0},
                {".5MS", 500000},
                {"-3ns", -3},
                {"2min", 120000000000},
                {"1e-3s", 1000000},
                {"1.6ns", 2},
                {"10000000.000000001s", 10000000000000001}};
    static const char *const bad[] = {"", "s", "5", "1.5.2s", "3 parsecs", "1e30s", "1s 2", "1,5s"};
    int64_t ns;
    for (size_t index = 0; index < COUNT_OF(good); index++) {
        ck_assert_msg(parse_time(good[index].text, &ns), "%s", good[index].text);
        ck_assert_int_eq(ns, good[index].ns);
    }
    for (size_t index = 0; index < COUNT_OF(bad); index++)
        ck_assert_msg(!parse_time(bad[index], &ns), "%s", bad[index]);
}
END_TEST

START_TEST(ranks_and_names_are_read_as_people_type_them) {
    static const char *const bad[] = {"", "-1", "3-1", "1,,2", "1-", "a", "1 2", "99999999999"};
    struct filter filter = filter_everything();
    ck_assert(filter_parse_ranks(&filter, "0, 4 - 7,09"));
    for (int32_t rank = 0; rank < 12; rank++)
        ck_assert_int_eq(filter_meets_ranks(&filter, rank, rank), 0x2f1 >> rank & 1);
    for (size_t index = 0; index < COUNT_OF(bad); index++)
        ck_assert_msg(!filter_parse_ranks(&filter, bad[index]), "%s", bad[index]);
    ck_assert(filter_add_glob(&filter, "a[0]"));
    ck_assert(filter_takes_name(&filter, &(mpelog_name){.text = "a[0]"}));
    ck_assert(filter_takes_name(&filter, &(mpelog_name){.text = "a0"}));
    ck_assert(!filter_takes_name(&filter, &(mpelog_name){.text = "a1"}));
    filter_free(&filter);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("model");
    tcase_add_loop_test(cases, times_equal_those_worked_out_by_hand, 0, COUNT_OF(profiles));
    tcase_add_loop_test(cases, times_of_mixed_threads_equal_a_count_of_each_nanosecond, 0, 10);
    tcase_add_test(cases, a_long_chain_of_overlaps_is_not_deep);
    tcase_add_test(cases, traffic_has_the_messages_between_ranks);
    tcase_add_test(cases, times_are_read_as_people_type_them);
    tcase_add_test(cases, ranks_and_names_are_read_as_people_type_them);
    return suite_main("model", cases);
}
