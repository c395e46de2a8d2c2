#include "analyze_text.h"

#include "model/record.h"
#include "tools/mpelog/cli/output.h"
#include "tools/mpelog/cli/rank_list.h"
#include "tools/mpelog/cli/table.h"

#include <stdlib.h>

enum { SHOWN_ROWS = 5, SHOWN_FINDINGS = 4, SHOWN_DETAILS = 8, LISTED_RANKS = 64 };

static int64_t number_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static struct label time_at(const json_t *object, const char *key) {
    return duration_label(number_at(object, key));
}

static struct label percent_at(const json_t *object, const char *key) {
    const json_t *share = json_object_get(object, key);
    struct label label = {"-"};
    if (json_is_real(share))
        snprintf(label.text, sizeof label.text, "%.1f%%", 100 * json_real_value(share));
    return label;
}

static int by_rank(const void *left, const void *right) {
    return THREE_WAY(*(const int32_t *)left, *(const int32_t *)right);
}

static void print_ranks(const json_t *list, int64_t all) {
    int32_t ranks[LISTED_RANKS];
    size_t count = 0;
    for (; count < json_array_size(list) && count < LISTED_RANKS; count++)
        ranks[count] = (int32_t)json_integer_value(json_array_get(list, count));
    qsort(ranks, count, sizeof *ranks, by_rank);
    struct rank_list names = {0};
    for (size_t at = 0; at < count; at++)
        rank_list_add(&names, ranks[at]);
    if (all > (int64_t)count)
        printf("%s ranks, most of all rank %d", count_label((uint64_t)all).text,
               (int)json_integer_value(json_array_get(list, 0)));
    else
        printf("rank%s %s", plural(count), names.text);
}

static void print_part(const char *lead, const char *text) {
    if (text)
        printf("%s%s", lead, printable(text));
}

/* Rounded outwards to a unit that is small beside the window. */
static void print_window(int64_t from_ns, int64_t until_ns) {
    int64_t unit = 1;
    int digits = 9;
    for (; digits > 0 && unit * 1000 <= until_ns - from_ns; digits--)
        unit *= 10;
    int64_t ends[] = {from_ns - (from_ns % unit + unit) % unit,
                      until_ns + (-until_ns % unit + unit) % unit};
    for (int end = 0; end < 2; end++) {
        struct label label = seconds_label(ends[end]);
        printf(" --%s %.*ss", end ? "until" : "from",
               (int)strlen(label.text) - (9 - digits) - (digits == 0), label.text);
    }
}

static size_t shown_of(const json_t *list, size_t most, bool shows_all) {
    return shows_all || json_array_size(list) < most ? json_array_size(list) : most;
}

static void print_rest(const json_t *list, size_t shown) {
    if (shown < json_array_size(list))
        printf("%s more; --all shows them.\n", count_label(json_array_size(list) - shown).text);
}

static const json_t *caveats_of(const json_t *diagnosis, const char *key) {
    return json_object_get(json_object_get(diagnosis, "caveats"), key);
}

static bool has_item(const json_t *list, const json_t *item) {
    for (size_t at = 0; at < json_array_size(list); at++)
        if (json_equal(json_array_get(list, at), item))
            return true;
    return false;
}

/* Prints nothing if there are none but those in `said`, which may be NULL. */
static void print_caveats(const char *lead, const json_t *caveats, const json_t *said,
                          const char *end) {
    size_t printed = 0;
    for (size_t at = 0; at < json_array_size(caveats); at++)
        if (!has_item(said, json_array_get(caveats, at)))
            printf("%s%s", printed++ ? "; " : lead, json_string_value(json_array_get(caveats, at)));
    if (printed > 0)
        fputs(end, stdout);
}

/* Says whose case the window is, where the lines above leave that open. */
static void print_case(const json_t *finding) {
    const json_t *rank = json_object_get(json_object_get(finding, "worst"), "rank");
    printf("Look at");
    print_window(number_at(finding, "from_ns"), number_at(finding, "until_ns"));
    if (rank && !has_item(json_object_get(finding, "ranks"), rank))
        printf(" on rank %d", (int)json_integer_value(rank));
    if (number_at(finding, "cause_count") > 1 &&
        json_array_size(json_object_get(finding, "details")) == 0)
        printf(" for a case of rank %d",
               (int)json_integer_value(json_array_get(json_object_get(finding, "caused_by"), 0)));
    putchar('\n');
}

static void print_finding(const json_t *finding, size_t number, bool shows_all) {
    printf("\n%zu. %s: %s, %s of the run\n   On ", number, text_at(finding, "title"),
           time_at(finding, "ns").text, percent_at(finding, "share").text);
    print_ranks(json_object_get(finding, "ranks"), number_at(finding, "rank_count"));
    print_part(", in ", text_at(finding, "call"));
    print_part(" at ", text_at(finding, "site"));
    print_part(", region ", text_at(finding, "region"));
    if (number_at(finding, "places") > 1)
        printf(", at %s places", count_label((uint64_t)number_at(finding, "places")).text);
    printf("\n   ");
    if (number_at(finding, "cause_count") > 0) {
        printf("Caused by ");
        print_ranks(json_object_get(finding, "caused_by"), number_at(finding, "cause_count"));
        print_part(", with more work in ", text_at(finding, "cause_region"));
        printf(". ");
    }
    print_case(finding);
    const json_t *details = json_object_get(finding, "details");
    size_t shown = shown_of(details, SHOWN_DETAILS, shows_all);
    for (size_t at = 0; at < shown; at++)
        printf("     %s\n", printable(json_string_value(json_array_get(details, at))));
    fputs(shown < json_array_size(details) ? "     " : "", stdout);
    print_rest(details, shown);
    printf("   %s\n", text_at(finding, "advice"));
    print_caveats("   Caveat: ", json_object_get(finding, "caveats"), NULL, ".\n");
}

static void print_findings(const json_t *diagnosis, bool shows_all) {
    const json_t *findings = json_object_get(diagnosis, "findings"),
                 *notes = json_object_get(diagnosis, "notes");
    uint64_t ranks = (uint64_t)number_at(diagnosis, "ranks");
    const json_t *efficiency = json_object_get(diagnosis, "efficiency");
    printf("%s on %s rank%s", time_at(diagnosis, "run_ns").text, count_label(ranks).text,
           plural(ranks));
    if (json_is_real(json_object_get(efficiency, "parallel")))
        printf(", with a parallel efficiency of %s", percent_at(efficiency, "parallel").text);
    else if (json_array_size(caveats_of(diagnosis, "efficiency")) > 0)
        printf(", with an unknown parallel efficiency");
    print_caveats(" (", caveats_of(diagnosis, "efficiency"), NULL, ")");
    puts(json_array_size(findings) ? ". Losses are summed over the ranks." : ".");
    size_t shown = shown_of(findings, SHOWN_FINDINGS, shows_all);
    for (size_t at = 0; at < shown; at++)
        print_finding(json_array_get(findings, at), at + 1, shows_all);
    print_rest(findings, shown);
    if (shown == 0)
        printf("\n%s\n", text_at(diagnosis, "no_findings"));
    for (size_t at = 0; at < json_array_size(notes); at++)
        printf("%sNote: %s\n", at ? "" : "\n",
               printable(json_string_value(json_array_get(notes, at))));
}

static void add_efficiency(struct grid *grid, const char *name, const json_t *figures) {
    static const char *const keys[] = {"parallel", "load_balance", "communication", "serialisation",
                                       "transfer"};
    grid_text(grid, name);
    grid_text(grid, count_label((uint64_t)number_at(figures, "ranks")).text);
    grid_text(grid, time_at(figures, "ns").text);
    for (size_t at = 0; at < COUNT_OF(keys); at++)
        grid_text(grid, percent_at(figures, keys[at]).text);
}

static void print_efficiency(const json_t *diagnosis, bool shows_all) {
    const json_t *efficiency = json_object_get(diagnosis, "efficiency"),
                 *regions = json_object_get(efficiency, "regions");
    struct grid grid = {.sides = "lrrrrrrr"};
    grid_headings(
        &grid, "efficiency|ranks|time|parallel|load balance|communication|serialisation|transfer");
    add_efficiency(&grid, "(the run)", efficiency);
    size_t shown = shown_of(regions, SHOWN_ROWS, shows_all);
    for (size_t at = 0; at < shown; at++)
        add_efficiency(&grid, text_at(json_array_get(regions, at), "region"),
                       json_array_get(regions, at));
    putchar('\n');
    grid_print(&grid);
    print_rest(regions, shown);
    print_caveats("Caveat: ", caveats_of(diagnosis, "efficiency"), NULL, ".\n");
    if (json_is_real(json_object_get(efficiency, "transfer")))
        print_caveats("Serialisation and transfer: ", caveats_of(diagnosis, "replay"),
                      caveats_of(diagnosis, "efficiency"), ".\n");
}

/* `key` names what the rows are of, and `none` stands in where that is null. */
static void print_amounts(const json_t *list, const char *heading, const char *key,
                          const char *none, size_t shown) {
    if (shown == 0)
        return;
    struct grid grid = {.sides = "lrr"};
    grid_text(&grid, heading);
    grid_headings(&grid, "time|share");
    for (size_t at = 0; at < shown; at++) {
        const json_t *row = json_array_get(list, at);
        const char *text = text_at(row, key);
        if (json_is_integer(json_object_get(row, key)))
            grid_format(&grid, "rank %d", (int)number_at(row, key));
        else if (text && strcmp(key, "pattern") == 0 && strcmp(text, "wrong_order") == 0)
            grid_text(&grid, "wrong_order (part of late_sender)");
        else
            grid_text(&grid, text ? text : none);
        grid_text(&grid, time_at(row, "ns").text);
        grid_text(&grid, percent_at(row, "share").text);
    }
    putchar('\n');
    grid_print(&grid);
    print_rest(list, shown);
}

static void print_waits(const json_t *diagnosis, bool shows_all) {
    const json_t *patterns = json_object_get(diagnosis, "patterns"),
                 *causes = json_object_get(diagnosis, "root_causes"),
                 *path = json_object_get(diagnosis, "critical_path"),
                 *ranks = json_object_get(path, "by_rank"),
                 *regions = json_object_get(path, "by_region"),
                 *calls = json_object_get(path, "by_call");
    bool has_regions =
        json_array_size(regions) > 1 || text_at(json_array_get(regions, 0), "region");
    print_amounts(patterns, "wait state", "pattern", "", json_array_size(patterns));
    print_amounts(causes, "root cause", "rank", "", shown_of(causes, SHOWN_ROWS, shows_all));
    if (json_array_size(patterns) > 0)
        print_caveats("Caveat on waits and causes: ", caveats_of(diagnosis, "waits"), NULL, ".\n");
    print_amounts(ranks, "critical path, by rank", "rank", "",
                  shown_of(ranks, SHOWN_ROWS, shows_all));
    print_amounts(regions, "critical path, by region", "region", "(in no region)",
                  has_regions ? shown_of(regions, SHOWN_ROWS, shows_all) : 0);
    print_amounts(calls, "critical path, by call", "call", "(outside MPI)",
                  shown_of(calls, SHOWN_ROWS, shows_all));
    if (json_array_size(calls) > 0)
        print_caveats("Caveat on the path: ", caveats_of(diagnosis, "critical_path"), NULL, ".\n");
}

static void print_sizes(const json_t *diagnosis) {
    const json_t *sizes = json_object_get(diagnosis, "message_sizes");
    static const char bar[] = "##############################";
    int64_t most = 0;
    for (size_t at = 0; at < json_array_size(sizes); at++)
        most = time_max(most, number_at(json_array_get(sizes, at), "messages"));
    if (most == 0)
        return;
    struct grid grid = {.sides = "rrrl"};
    grid_headings(&grid, "size from|messages|bytes|");
    for (size_t at = 0; at < json_array_size(sizes); at++) {
        const json_t *row = json_array_get(sizes, at);
        int64_t messages = number_at(row, "messages");
        grid_text(&grid, size_label((uint64_t)number_at(row, "least_bytes")).text);
        grid_text(&grid, count_label((uint64_t)messages).text);
        grid_text(&grid, size_label((uint64_t)number_at(row, "bytes")).text);
        grid_format(&grid, "%.*s", 1 + (int)((double)messages / (double)most * (sizeof bar - 2)),
                    bar);
    }
    putchar('\n');
    grid_print(&grid);
    print_caveats("Caveat: ", caveats_of(diagnosis, "message_sizes"), NULL, ".\n");
}

static void print_prediction(const json_t *diagnosis, const char *key) {
    const json_t *what_if = json_object_get(diagnosis, "what_if");
    double run_ns = (double)number_at(diagnosis, "run_ns");
    if (!json_is_integer(json_object_get(what_if, key))) {
        puts(": withheld; see the notes");
        return;
    }
    printf(": %s", time_at(what_if, key).text);
    if (run_ns > 0)
        printf(" (%+.1f%%)", 100 * ((double)number_at(what_if, key) - run_ns) / run_ns);
    print_caveats(", ", caveats_of(diagnosis, "replay"), NULL, "");
    putchar('\n');
}

void print_diagnosis(const json_t *diagnosis, const struct diagnosis_request *request,
                     bool shows_all) {
    print_findings(diagnosis, shows_all);
    print_efficiency(diagnosis, shows_all);
    print_waits(diagnosis, shows_all);
    print_sizes(diagnosis);
    const json_t *polling = json_object_get(diagnosis, "polling"),
                 *tracer = json_object_get(diagnosis, "tracer");
    uint64_t polls = (uint64_t)number_at(polling, "calls");
    putchar('\n');
    if (polls > 0) {
        printf("Polling: %s call%s, %s, %s of the run", count_label(polls).text, plural(polls),
               time_at(polling, "ns").text, percent_at(polling, "share").text);
        print_caveats("; ", caveats_of(diagnosis, "polling"), NULL, "");
        putchar('\n');
    }
    if (json_is_integer(json_object_get(tracer, "ns"))) {
        printf("Tracing: %s, %s of the run", time_at(tracer, "ns").text,
               percent_at(tracer, "share").text);
        print_caveats(", ", caveats_of(diagnosis, "tracer"), NULL, "\n");
    }
    printf("Run time with an instant network");
    print_prediction(diagnosis, "instant_network_ns");
    for (size_t at = 0; at < request->change_count; at++)
        printf("%s%s=%g", at ? ", " : "Run time with ", printable(request->changes[at].target),
               request->changes[at].factor);
    if (request->change_count > 0)
        print_prediction(diagnosis, "changed_ns");
}
