#include "record/mpi/job/clock_sync.h"

#include "record/runtime/run.h"

enum { TRIPS_WITHOUT_GAIN = 24, MOST_TRIPS = 400, LEAST_TRIPS = 4 };
enum { PATIENCE_NS = 20000000, LONG_PATIENCE_NS = 100000000, SLOW_HALF_TRIP_NS = 2000 };

/* What a parent hands down before it answers the child's pings. */
struct lineage {
    int32_t uses_counter, count;
    struct clock_sample samples[CLOCK_MAX_LEVELS];
};

static size_t lineage_size(const struct lineage *lineage) {
    return offsetof(struct lineage, samples) + (size_t)lineage->count * sizeof *lineage->samples;
}

/* A slow trip may have waited for a core, so a quicker one is worth more tries. */
static bool is_worth_another_trip(double error_ns, int fruitless, uint64_t spent_ns) {
    if (error_ns > SLOW_HALF_TRIP_NS)
        return fruitless < 4 * TRIPS_WITHOUT_GAIN && spent_ns < LONG_PATIENCE_NS;
    return fruitless < TRIPS_WITHOUT_GAIN && spent_ns < PATIENCE_NS;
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

static void serve(struct network *network, int child, const struct lineage *lineage) {
    network_send(network, child, lineage, lineage_size(lineage));
    for (char goes_on = 0; network_receive(network, child, &goes_on, 1) == 1 && goes_on;) {
        uint64_t now = ticks_now();
        network_send(network, child, &now, sizeof now);
    }
}

void clock_sync(struct network *network, double tick_ns, int fixed_trips) {
    struct lineage lineage = {0};
    struct clock_sample own;
    if (network->parent.rank == TRANSPORT_NOBODY) {
        own = own_clock_sample(0, tick_ns);
    } else {
        network_receive(network, network->parent.rank, &lineage, sizeof lineage);
        own = measure(network, tick_ns, fixed_trips);
        own.level = lineage.count;
        own.rank = network->transport.worker;
        own.same_host = network->parent.is_same_host && lineage.uses_counter == ticks_from_counter;
    }
    lineage.uses_counter = ticks_from_counter;
    lineage.samples[lineage.count++] = own;
    for (int index = 0; index < network->child_count; index++)
        serve(network, network->children[index].rank, &lineage);
    for (int index = 0; index < lineage.count; index++)
        run_define_sample(&lineage.samples[index]);
    /* Ranks that are done must not take the cores from those that still measure. */
    network_barrier(network);
}
