#include "record/mpi/job/clock_sync.h"

#include "record/runtime/run.h"

enum { TRIPS_WITHOUT_GAIN = 24, MOST_TRIPS = 400, LEAST_TRIPS = 4 };
enum { TIME_LIMIT_NS = 20000000, LONG_LIMIT_NS = 100000000, SLOW_HALF_TRIP_NS = 2000 };

/* What a parent hands down before it answers the child's pings. */
struct ancestors {
    int32_t uses_counter, count;
    struct clock_sample samples[CLOCK_MAX_LEVELS];
};

static size_t ancestors_size(const struct ancestors *ancestors) {
    return offsetof(struct ancestors, samples) +
           (size_t)ancestors->count * sizeof *ancestors->samples;
}

/* A slow trip may have waited for a core, so a quicker one is worth more tries. */
static bool is_worth_another_trip(double error_ns, int fruitless, uint64_t spent_ns) {
    if (error_ns > SLOW_HALF_TRIP_NS)
        return fruitless < 4 * TRIPS_WITHOUT_GAIN && spent_ns < LONG_LIMIT_NS;
    return fruitless < TRIPS_WITHOUT_GAIN && spent_ns < TIME_LIMIT_NS;
}

/* The parent read its clock somewhere within the trip, so the middle is off by half at most. */
static struct clock_sample measure(struct network *network, double tick_ns, int fixed_trips) {
    struct clock_sample best = {.error_ticks = INT64_MAX, .tick_ns = tick_ns};
    uint64_t began_ns = monotonic_ns();
    char goes_on = true;
    for (int trips = 1, fruitless = 0; goes_on; trips++) {
        int64_t reference = 0;
        uint64_t sent = ticks_now();
        network_send(network, network->parent.rank, &goes_on, 1);
        network_receive(network, network->parent.rank, &reference, sizeof reference);
        int64_t half_trip = (int64_t)(ticks_now() - sent) / 2 + 1;
        fruitless = half_trip < best.error_ticks - best.error_ticks / 16 ? 0 : fruitless + 1;
        if (half_trip < best.error_ticks) {
            best.error_ticks = half_trip;
            best.tick = (int64_t)sent + half_trip;
            best.reference = reference;
        }
        goes_on = fixed_trips > 0
                      ? trips < fixed_trips
                      : trips < LEAST_TRIPS ||
                            (trips < MOST_TRIPS &&
                             is_worth_another_trip((double)best.error_ticks * tick_ns, fruitless,
                                                   monotonic_ns() - began_ns));
    }
    network_send(network, network->parent.rank, &goes_on, 1);
    struct instant now = instant_now();
    best.monotonic_ns =
        (int64_t)now.ns - scale_ticks((int64_t)instant_tick(now) - best.tick, tick_ns);
    return best;
}

static void serve(struct network *network, int child, const struct ancestors *ancestors) {
    network_send(network, child, ancestors, ancestors_size(ancestors));
    for (char goes_on = 0; network_receive(network, child, &goes_on, 1) == 1 && goes_on;) {
        uint64_t now = ticks_now();
        network_send(network, child, &now, sizeof now);
    }
}

void clock_sync(struct network *network, double tick_ns, int fixed_trips) {
    struct ancestors ancestors = {0};
    struct clock_sample own;
    if (network->parent.rank == TRANSPORT_NOBODY) {
        own = own_clock_sample(0, tick_ns);
    } else {
        network_receive(network, network->parent.rank, &ancestors, sizeof ancestors);
        own = measure(network, tick_ns, fixed_trips);
        own.level = ancestors.count;
        own.rank = network->transport.worker;
        own.same_host =
            network->parent.is_same_host && ancestors.uses_counter == ticks_from_counter;
    }
    ancestors.uses_counter = ticks_from_counter;
    ancestors.samples[ancestors.count++] = own;
    for (int index = 0; index < network->child_count; index++)
        serve(network, network->children[index].rank, &ancestors);
    for (int index = 0; index < ancestors.count; index++)
        run_define_sample(&ancestors.samples[index]);
    /* Ranks that are done must not take the cores from those that still measure. */
    network_barrier(network);
}
