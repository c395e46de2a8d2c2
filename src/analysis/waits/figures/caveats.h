/* Ties what the log cannot tell to the figures that it touches, so that they say so where they are
 * shown. A note is a sentence on the log. A caveat is a few words beside a figure. */
#pragma once

#include "analysis/waits/replay/replay.h"
#include "analysis/waits/report.h"

/* Sets of figures. */
enum {
    OF_EFFICIENCY = 1 << FIGURE_EFFICIENCY,
    OF_REPLAY = 1 << FIGURE_REPLAY,
    OF_WAITS = 1 << FIGURE_WAITS,
    OF_PATH = 1 << FIGURE_PATH,
    OF_SIZES = 1 << FIGURE_SIZES,
    OF_POLLING = 1 << FIGURE_POLLING,
    OF_TRACER = 1 << FIGURE_TRACER,
    OF_TRANSFER = 1 << SHOWN_FIGURES,   /* findings on calls that move data */
    OF_CALLS = OF_TRANSFER << 1,        /* and on other calls */
    OF_INSTANT_NETWORK = OF_CALLS << 1, /* that prediction alone */
    /* All that needs to know what is work, and all that needs to know who waits for whom. */
    OF_WORK = OF_EFFICIENCY | OF_REPLAY | OF_PATH,
    OF_PARTNERS = OF_WAITS | OF_REPLAY | OF_PATH | OF_TRANSFER
};

struct caveat {
    unsigned figures;
    const char *text;
};

/* Starts as zeros but for the first two. Its owner frees the items of `list`. */
struct caveats {
    struct texts *texts;
    text_list *notes;
    ARRAY_OF(struct caveat) list;
    unsigned withheld; /* figures */
    bool is_partial;   /* a loss may lie where the analysis cannot look */
};

/* Takes a format and its arguments. */
#define add_note(caveats, ...)                                                                     \
    texts_append((caveats)->texts, (caveats)->notes, texts_format((caveats)->texts, __VA_ARGS__))

void add_caveat(struct caveats *caveats, unsigned figures, const char *lasting_text);

/* Appends those that touch any of the figures. */
void list_caveats(const struct caveats *caveats, unsigned figures, text_list *list);
/* Appends one for each presumption that matters to a figure of `whole_ns`. */
void list_presumptions(struct texts *texts, const struct presumed *presumed, double whole_ns,
                       text_list *list);
/* Fills in the report's `caveats`. */
void report_caveats(struct wait_report *report, const struct caveats *caveats,
                    const struct measurements *measured);
