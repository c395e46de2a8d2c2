/* Preloaded to falsify CLOCK_MONOTONIC. SKEW holds five numbers: the real time from which it
 * drifts, its offset and the amplitude and period of its wander, all in ns, and its drift in ppm.
 */
#include <dlfcn.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum { EPOCH, OFFSET, AMPLITUDE, PERIOD, PPM, TERMS };

static int (*real_clock)(clockid_t, struct timespec *);
static int64_t terms[TERMS];

__attribute__((constructor)) static void read_terms(void) {
    char *text = getenv("SKEW");
    for (int index = 0; text && index < TERMS; index++)
        terms[index] = strtoll(text, &text, 10);
    real_clock = (int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime");
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
int clock_gettime(clockid_t clock, struct timespec *time) {
    if (!real_clock)
        read_terms();
    int result = real_clock(clock, time);
    if (result != 0 || clock != CLOCK_MONOTONIC)
        return result;
    int64_t ns = (int64_t)time->tv_sec * 1000000000 + time->tv_nsec;
    double age = (double)(ns - terms[EPOCH]);
    ns += terms[OFFSET] + (int64_t)(age * (double)terms[PPM] / 1e6);
    if (terms[AMPLITUDE])
        ns += (int64_t)((double)terms[AMPLITUDE] * sin(2 * M_PI * age / (double)terms[PERIOD]));
    *time = (struct timespec){ns / 1000000000, ns % 1000000000};
    return 0;
}
