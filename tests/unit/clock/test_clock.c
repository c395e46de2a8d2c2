#include "clock/amortization.h"
#include "clock/fit.h"
#include "tests/unit/suite.h"

#include <math.h>
#include <stdlib.h>

#define SECOND INT64_C(1000000000)
#define DAY (86400 * SECOND)

/* A made-up clock, as a function of the common one. */
struct clock {
    int64_t offset_ns;
    double ppm, tick_ns;
};

static int64_t own_ns(struct clock clock, int64_t ns) {
    return ns + clock.offset_ns + llround((double)(ns - DAY) * clock.ppm / 1e6);
}

static int64_t tick_of(struct clock clock, int64_t ns) {
    return llround((double)own_ns(clock, ns) / clock.tick_ns);
}

static struct clock_sample sample_at(const struct clock *chain, int32_t level, int64_t ns,
                                     int64_t error_ns) {
    return (struct clock_sample){.level = level,
                                 .rank = 2 * level,
                                 .tick = tick_of(chain[level], ns),
                                 .reference = level ? tick_of(chain[level - 1], ns) : ns,
                                 .error_ticks = (int64_t)((double)error_ns / chain[level].tick_ns),
                                 .monotonic_ns = own_ns(chain[level], ns),
                                 .tick_ns = chain[level].tick_ns};
}

static int64_t fitted_ns(const struct clock_fit *fit, int64_t tick) {
    size_t hint = 0;
    return line_at(&fit->line, tick, &hint);
}

START_TEST(a_chain_of_clocks_is_fitted_within_its_error_bound) {
    enum { MOST_LEVELS = 6, MOST_SYNCS = 5, ERROR_NS = 400, ROUNDING_NS = 4 * MOST_LEVELS };
    uint64_t seed = (uint64_t)_i;
    int32_t levels = 2 + _i % (MOST_LEVELS - 1), syncs = 2 + _i % (MOST_SYNCS - 1);
    int64_t interval = SECOND << suite_random(&seed, 16), span = (syncs - 1) * interval;
    struct clock chain[MOST_LEVELS] = {{0, 0, 0.4}};
    for (int level = 1; level < levels; level++)
        chain[level] = (struct clock){(int64_t)suite_random(&seed, DAY) - DAY / 2,
                                      (double)suite_random(&seed, 1001) - 500,
                                      0.25 * (double)(1 + suite_random(&seed, 4))};
    struct clock_sample samples[MOST_LEVELS * MOST_SYNCS];
    for (int index = 0; index < levels * syncs; index++) {
        int32_t level = index % levels;
        samples[index] = sample_at(chain, level, DAY + index / levels * interval, ERROR_NS);
        int64_t slip = (int64_t)suite_random(&seed, 2 * ERROR_NS) - ERROR_NS;
        samples[index].reference += level ? (int64_t)((double)slip / chain[level - 1].tick_ns) : 0;
    }
    struct clock_fit fit;
    struct clock own = chain[levels - 1];
    ck_assert(clock_fit(&fit, samples, (size_t)(levels * syncs)));
    ck_assert_int_eq(fit.owner, 2 * (levels - 1));
    ck_assert_int_le(llabs(fit.error_ns - (levels - 1) * ERROR_NS), levels);
    for (int64_t ns = DAY; ns <= DAY + span; ns += span / 50)
        ck_assert_int_le(llabs(fitted_ns(&fit, tick_of(own, ns)) - ns), fit.error_ns + ROUNDING_NS);
    ck_assert_int_le(llabs(fit.offset_ns - own.offset_ns), fit.error_ns + ROUNDING_NS);
    ck_assert_double_eq_tol((double)fit.drift_ppb, own.ppm * 1000,
                            2e9 * (double)fit.error_ns / (double)span + 2);
    clock_fit_free(&fit);
}
END_TEST

static const struct {
    int64_t first_offset_ns, last_offset_ns;
    bool same_host, is_shared;
} neighbours[] = {{300, -300, true, true},
                  {300, -300, false, false},
                  {700, 0, true, false},
                  {0, -700, true, false}};

START_TEST(a_clock_is_shared_only_on_one_host_and_within_the_error) {
    const struct clock chain[] = {{0, 0, 1}, {0, 0, 1}};
    struct clock_sample samples[4];
    for (int index = 0; index < 4; index++) {
        samples[index] = sample_at(chain, index % 2, DAY + index / 2 * SECOND, 500);
        samples[index].same_host = neighbours[_i].same_host;
    }
    samples[1].tick += neighbours[_i].first_offset_ns;
    samples[3].tick += neighbours[_i].last_offset_ns;
    struct clock_fit fit;
    ck_assert(clock_fit(&fit, samples, COUNT_OF(samples)));
    ck_assert_int_eq(fit.owner, neighbours[_i].is_shared ? 0 : 2);
    ck_assert_int_eq(fit.error_ns == 0, neighbours[_i].is_shared);
    ck_assert_int_eq(fitted_ns(&fit, samples[1].tick),
                     neighbours[_i].is_shared ? samples[1].tick : DAY);
    clock_fit_free(&fit);
}
END_TEST

/* As when a run dies early, or its two measurements are a moment apart. */
START_TEST(samples_too_near_for_a_slope_give_the_nominal_rate) {
    const struct clock chain[] = {{0, 0, 0.5}, {60 * SECOND, 0, 0.25}};
    struct clock_sample samples[4];
    for (int index = 0; index < 4; index++)
        samples[index] = sample_at(chain, index % 2, DAY + index / 2 * 3000, 500);
    samples[3].reference += 900;
    struct clock_fit fit;
    ck_assert(clock_fit(&fit, samples, _i ? 4 : 2));
    ck_assert(!fit.drift_measured);
    for (int64_t ns = DAY - SECOND; ns <= DAY + SECOND; ns += SECOND)
        ck_assert_int_eq(fitted_ns(&fit, tick_of(chain[1], ns)), ns);
    clock_fit_free(&fit);
    ck_assert(!clock_fit(&fit, samples + 1, 1));
}
END_TEST

START_TEST(a_line_passes_through_its_knots_whatever_was_asked_before) {
    struct knot knots[] = {{100, 1000, 2}, {200, 1200, 0.5}, {400, 1300, 3}};
    struct line line = {{knots, COUNT_OF(knots), COUNT_OF(knots)}, 3};
    const int64_t points[][2] = {{0, 700},    {100, 1000}, {150, 1100}, {200, 1200},
                                 {399, 1299}, {400, 1300}, {410, 1330}};
    uint64_t seed = 1;
    size_t hint = 0;
    for (int round = 0; round < 100; round++) {
        const int64_t *point = points[suite_random(&seed, COUNT_OF(points))];
        ck_assert_int_eq(line_at(&line, point[0], &hint), point[1]);
    }
}
END_TEST

START_TEST(jumps_decay_and_never_turn_time_back) {
    const struct clock_jump jumps[] = {{100, 10}, {132, 9}, {1000, 1}};
    struct amortization repair = {jumps, COUNT_OF(jumps), 4};
    const int64_t points[][2] = {{99, 0},  {100, 10}, {115, 10}, {116, 9},  {131, 9},
                                 {132, 9}, {275, 1},  {276, 0},  {1000, 1}, {1016, 0}};
    for (size_t index = 0; index < COUNT_OF(points); index++)
        ck_assert_int_eq(amortization_at(&repair, points[index][0], 0), points[index][1]);
    for (int64_t ns = 0; ns < 1100; ns++)
        ck_assert_int_le(ns + amortization_at(&repair, ns, 0),
                         ns + 1 + amortization_at(&repair, ns + 1, 0));
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("clock");
    tcase_add_loop_test(cases, a_chain_of_clocks_is_fitted_within_its_error_bound, 0, 40);
    tcase_add_loop_test(cases, a_clock_is_shared_only_on_one_host_and_within_the_error, 0,
                        COUNT_OF(neighbours));
    tcase_add_loop_test(cases, samples_too_near_for_a_slope_give_the_nominal_rate, 0, 2);
    tcase_add_test(cases, a_line_passes_through_its_knots_whatever_was_asked_before);
    tcase_add_test(cases, jumps_decay_and_never_turn_time_back);
    return suite_main("clock", cases);
}
