#include "analysis/waits/stretches/processors.h"

/* A lack counts from this part of a thread's time, and of the mean time in MPI. */
static const double PART_OF_THREAD = 0.05, PART_OF_MPI = 1.0 / 3;

struct time_off {
    double longest_ns, its_wall_ns, mean_mpi_ns;
    bool is_measured; /* on all threads */
};

/* With `any_reason`, it is all the time in which a thread did not run. */
static struct time_off find_time_off(const struct stretches *stretches, bool any_reason) {
    struct time_off off = {.is_measured = true};
    double threads = 0;
    for (size_t at = 0; at < stretches->threads.count; at++) {
        const struct thread_stretches *thread = stretches->threads.items[at];
        struct usage all = thread->totals[OUTSIDE_MPI];
        usage_add(&all, &thread->totals[INSIDE_MPI]);
        if (thread->is_worker || all.wall_ns == 0)
            continue;
        double ns = all.amounts[USAGE_WAITING_NS] + (any_reason ? usage_blocked_ns(&all) : 0);
        if (ns > off.longest_ns) {
            off.longest_ns = ns;
            off.its_wall_ns = (double)all.wall_ns;
        }
        off.is_measured &= all.measured_ns > all.wall_ns / 2 || !thread->timeline->communicates;
        off.mean_mpi_ns += (double)thread->totals[INSIDE_MPI].wall_ns;
        threads++;
    }
    off.mean_mpi_ns /= fmax(threads, 1);
    return off;
}

static bool is_much(struct time_off off) {
    return off.longest_ns > PART_OF_THREAD * off.its_wall_ns &&
           off.longest_ns > PART_OF_MPI * off.mean_mpi_ns;
}

double longest_wait_for_processor_ns(const struct stretches *stretches) {
    return find_time_off(stretches, false).longest_ns;
}

bool lacks_processors(const struct stretches *stretches) {
    return is_much(find_time_off(stretches, false));
}

bool had_processors(const struct stretches *stretches) {
    struct time_off off = find_time_off(stretches, !stretches->has_counter[USAGE_WAITING_NS]);
    return stretches->has_counter[USAGE_RUNNING_NS] && off.is_measured && !is_much(off);
}
