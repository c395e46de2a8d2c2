/* Findings: the few losses of time that are worth a look. The evidence of the earlier stages comes
 * in, and the report's findings go out.
 *
 * Each kind of finding is a file in kinds/, listed in kinds.h. It looks at the evidence, and offers
 * each loss that it sees by its size in time. If the offer stands a chance, it gets a struct
 * finding to fill in. findings.c asks all kinds, and puts the best offers into the report.
 * kinds/tracer.c is the shortest example. A kind that knows why the time was lost makes its offer
 * through cause.h. */
#pragma once

#include "analysis/waits/figures/caveats.h"

/* The share of the run from which time in one call is a finding. */
#define NOTABLE_CALL 0.1

struct evidence {
    const struct trace *trace;         /* the log, the window, and the role of each name */
    const struct timelines *timelines; /* each thread's work, in all and by region */
    const struct run *run;             /* its bounds, and the time of which shares are taken */
    const struct wait_totals *waits;
    const struct call_times *calls;      /* time in calls that is not waiting */
    const struct stretches *stretches;   /* what each thread did between its calls */
    const struct iterations *iterations; /* of the main loop, on one rank */
    const struct teams *teams;           /* how each rank used its OpenMP threads */
    const struct critical_path *path;
    const struct efficiency *efficiency; /* of the run */
};

void report_findings(struct wait_report *report, const struct evidence *evidence,
                     const struct caveats *caveats);

/* How much an offer counts. Among equals the larger time wins, and then the earlier offer. */
enum significance {
    MINOR,   /* the largest of these is shown if nothing is notable, though much time is lost */
    NOTABLE, /* shown, if it is among the largest */
    FOREMOST /* shown before those, however short it is */
};

struct finding {
    /* These come filled in. */
    int64_t ns; /* summed over the ranks */
    enum significance significance;
    struct texts *texts; /* for texts_format and texts_append */
    int example_fit;     /* kept by finding_offer_example */

    /* These must be set, to constants or to what texts_format returns. */
    const char *kind; /* a word for programs, such as "late_sender" */
    const char *title, *advice;

    /* The rest is optional. */
    const char *cause_kind;        /* a word for programs, such as "work" */
    const char *cause;             /* a sentence with the evidence, and the code at fault */
    struct code code;              /* at fault */
    struct cause_figures evidence; /* fill with finding_add_figure */
    const char *remedy; /* against the waits that a cause explains, or NULL; it comes filled in */
    int64_t iteration;  /* at fault, counted from 0; it comes as -1 */
    struct place place;
    uint32_t places;           /* how many were added up */
    keyed_times ranks, causes; /* who loses the time, and who causes that; fill with times_add */
    uint32_t cause_region;     /* where the worst cause has more work */
    struct example example;    /* the window to look at, which is the whole run at first */
    text_list details;         /* further sentences */
    unsigned figures;          /* the OF_* that it rests on, whose caveats it gets */
    text_list caveats;         /* of its own, which come before those */
    struct presumed presumed;  /* the part of `ns` that the log only suggests */
};

/* The best of the findings that are offered. Starts as zeros but for its pointers. */
struct ranking {
    const struct run *run;
    struct texts *texts;
    struct finding items[MOST_FINDINGS]; /* the best first */
    size_t count;
    struct unexplained *unexplained; /* what the causes so far have left */
};

/* Returns the finding to fill in, which lasts until the next offer, or NULL if better ones leave it
 * no place. So the work of describing a loss is done only for the few that may be shown. */
struct finding *offer_finding(struct ranking *ranking, int64_t ns, enum significance significance);
/* The same for a loss that is notable from that share of the run, and minor below it. */
struct finding *offer_finding_from_share(struct ranking *ranking, int64_t ns, double share);

/* The key must last. A value whose key ends in "_ns" or "_bytes" is rounded. */
void finding_add_figure(struct finding *finding, const char *key, double value);

/* "rank 3" or "ranks 0-2, 5" for a sentence, with `capital` for its start. */
const char *ranks_text(struct texts *texts, const keyed_times *ranks, bool capital);

/* A sentence of advice for a loss whose cause is unknown. */
const char *what_to_record(const struct stretches *stretches);

/* Adds to one of its findings, which may then move up. */
void ranking_grow(struct ranking *ranking, struct finding *finding, int64_t ns);

/* Drops all but the first `count`. */
void ranking_cut(struct ranking *ranking, size_t count);

/* Sorts them, and drops those with under a quarter of the largest part. */
void keep_worst_ranks(keyed_times *ranks);

/* Takes the case if it bears out more of what the finding says: if it has a higher `fit`, or else
 * is on one of the finding's ranks. Of equal ones it takes the longer, and then the earlier. */
void finding_offer_example(struct finding *finding, const struct example *example, int fit);

/* Sets the ranks, the place, the example and the presumed time from the time in some calls. */
void finding_describe_calls(struct finding *finding, const struct timelines *timelines,
                            const struct call_time *time);
