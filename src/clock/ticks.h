/* The tick source: the processor's counter where it can be trusted, else CLOCK_MONOTONIC. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#include <x86intrin.h>
#endif

extern bool ticks_from_counter __attribute__((visibility("hidden")));

uint64_t monotonic_ns(void);
int64_t realtime_ns(void);

static inline uint64_t counter_now(void) {
#if defined(__x86_64__)
    return __rdtsc();
#elif defined(__aarch64__)
    uint64_t count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
#else
    return monotonic_ns();
#endif
}

static inline uint64_t ticks_now(void) {
    return __builtin_expect(ticks_from_counter, 1) ? counter_now() : monotonic_ns();
}

/* Both sources read at one instant, which is possible before one of them is chosen. */
struct instant {
    uint64_t counter, ns;
};

struct instant instant_now(void);

static inline uint64_t instant_tick(struct instant instant) {
    return ticks_from_counter ? instant.counter : instant.ns;
}

void ticks_choose(bool prefer_counter);
/* The length of a tick, measured from `since` until now. */
double ticks_measure_ns(struct instant since);
