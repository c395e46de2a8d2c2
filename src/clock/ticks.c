#include "clock/ticks.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PAIRING_TRIES = 3, SHORTEST_CALIBRATION_NS = 1000000 };

bool ticks_from_counter;

uint64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

int64_t realtime_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The narrowest of a few brackets, as any one of them may be interrupted. */
struct instant instant_now(void) {
    struct instant best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < PAIRING_TRIES; attempt++) {
        uint64_t before = counter_now();
        uint64_t ns = monotonic_ns();
        uint64_t width = counter_now() - before;
        if (width <= narrowest) {
            narrowest = width;
            best = (struct instant){before + width / 2, ns};
        }
    }
    return best;
}

#if defined(__x86_64__)
/* The kernel withdraws "tsc" from its list when the cores disagree or the rate varies. */
static bool counter_is_trusted(void) {
    int file = open("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                    O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    char list[256] = " ";
    ssize_t size = read(file, list + 1, sizeof list - 2);
    close(file);
    return size > 0 && strstr(list, " tsc ");
}
#elif defined(__aarch64__)
static bool counter_is_trusted(void) {
    return true;
}
#else
static bool counter_is_trusted(void) {
    return false;
}
#endif

void ticks_choose(bool prefer_counter) {
    ticks_from_counter = prefer_counter && counter_is_trusted();
}

double ticks_measure_ns(struct instant since) {
    if (!ticks_from_counter)
        return 1;
    struct instant now = instant_now();
    while (now.ns - since.ns < SHORTEST_CALIBRATION_NS)
        now = instant_now();
    return (double)(now.ns - since.ns) / (double)(now.counter - since.counter);
}
