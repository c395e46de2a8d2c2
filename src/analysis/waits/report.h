/* Puts a finished study into JSON. A value is NULL if memory ran out, which fails the study. */
#ifndef ANALYSIS_WAITS_REPORT_H
#define ANALYSIS_WAITS_REPORT_H

#include "analysis/symbols/symbols.h"
#include "analysis/waits/study.h"
#include "base/bytes.h"

enum { LISTED_REGIONS = 1000 };

struct amount {
    uint64_t key;
    int64_t ns;
};

typedef ARRAY_OF(struct amount) amounts;

/* The figures that a doubt may touch. */
enum {
    OF_EFFICIENCY = 1 << 0,
    OF_REPLAY = 1 << 1, /* serialisation, transfer and the predictions */
    OF_WAITS = 1 << 2,  /* with their root causes */
    OF_PATH = 1 << 3,
    OF_SIZES = 1 << 4,
    OF_POLLING = 1 << 5,
    OF_TRACER = 1 << 6,
    OF_TRANSFER = 1 << 7, /* findings on calls that move data */
    OF_CALLS = 1 << 8,    /* and on other calls */
    /* All that needs to know what is work, and all that needs to know who waits for whom. */
    OF_WORK = OF_EFFICIENCY | OF_REPLAY | OF_PATH,
    OF_PARTNERS = OF_WAITS | OF_REPLAY | OF_PATH | OF_TRANSFER
};

struct caveat {
    unsigned figures;
    const char *text;
};

struct report {
    struct study *study;
    struct symbols *symbols;
    struct bytes room;
    int32_t ranks;  /* the selected ones that did anything */
    double base_ns; /* of which shares are taken */
    int64_t tracer_ns, flush_ns;
    bool omits_regions;
    json_t *notes;
    ARRAY_OF(struct caveat) caveats;
    unsigned withheld; /* figures */
    bool is_partial;   /* a loss may lie where the analysis cannot look */
};

extern const char *const pattern_words[PATTERNS];

/* values.c */
json_t *report_text(struct report *report, const char *text); /* null for NULL */
json_t *report_region(struct report *report, uint32_t region);
json_t *report_call(struct report *report, uint32_t name);
json_t *report_ratio(double part, double whole); /* null if there is no whole */
void report_append(struct report *report, json_t *list, json_t *value);
/* Leaves out what is not above 0. */
void amounts_add(struct report *report, amounts *list, uint64_t key, int64_t ns);
/* From a map of int64_t, which it frees. */
amounts amounts_from(struct report *report, struct map *sums);
/* Largest first, and then by key. */
void amounts_sort(amounts *list);
/* Sorts them, and keeps as many as a list of regions may have. */
void amounts_keep_regions(struct report *report, amounts *list);

int64_t rounded_ns(double ns);

/* caveats.c. A note is a sentence on the log. A caveat is a few words beside a figure. */
__attribute__((format(printf, 2, 3))) void add_note(struct report *report, const char *format, ...);
void add_caveat(struct report *report, unsigned figures, const char *lasting_text);
json_t *caveats_on(struct report *report, unsigned figures);
/* Appends those that matter to a figure of `whole_ns`. */
void add_presumptions(struct report *report, json_t *caveats, const struct presumed *presumed,
                      double whole_ns);
json_t *report_caveats(struct report *report);

/* notes.c. The first comes before any figure is made, and the second after all. */
void note_doubts(struct report *report);
void note_lists(struct report *report);

/* lack_notes.c */
extern const char HIDDEN_CALLS_CAVEAT[];
void note_lacks(struct report *report);

json_t *report_efficiency(struct report *report);
json_t *report_findings(struct report *report, double load_balance);
/* All of it. */
json_t *report_study(struct study *study);

static inline bool counts_as_rank(const struct strand *strand) {
    return strand == strand->main && strand->is_selected && strand->life != UNBORN;
}

#endif
