/* mpelog stats: calls, time and bytes by name, or messages from rank to rank. */
#include "analysis/profile.h"
#include "command.h"
#include "grid.h"
#include "json.h"
#include "model/record.h"
#include "output.h"

#include <stdlib.h>

enum { MOST_RANKS_IN_A_SQUARE = 8 };

struct window {
    int64_t from_ns, until_ns;
};

static struct window window_of(const struct request *request) {
    const mpelog_run *run = mpelog_run_of(request->log);
    int64_t from = time_min(time_max(request->filter.from_ns, run->start_ns), run->end_ns);
    return (struct window){from, time_max(time_min(request->filter.until_ns, run->end_ns), from)};
}

static void print_scope(const struct request *request, const struct profile *profile) {
    struct window window = window_of(request);
    printf("%s: %s rank%s, %s", printable(request->path), count_label(profile->ranks).text,
           plural(profile->ranks), duration_label(window.until_ns - window.from_ns).text);
    if (request->given[OPTION_FROM] || request->given[OPTION_UNTIL])
        printf(" from %s s to %s s", seconds_label(window.from_ns).text,
               seconds_label(window.until_ns).text);
    putchar('\n');
}

/* A user's name may be the same as one of MPI's. */
static void add_name(struct grid *grid, const mpelog_file *log, const struct profile_row *row) {
    const mpelog_name *name = mpelog_name_at(log, row->name);
    bool posing = name->family == MPELOG_FAMILY_USER && strncmp(name->text, "MPI_", 4) == 0;
    grid_format(grid, "%s%s", name->text, posing ? " (user)" : "");
}

static struct label time_label(uint64_t ns) {
    return duration_label((int64_t)ns);
}

static void add_spread(struct grid *grid, const struct spread *spread,
                       struct label (*label)(uint64_t amount)) {
    grid_text(grid, label(spread->least).text);
    if (label == count_label && spread->mean < 1000)
        grid_format(grid, "%.4g", spread->mean);
    else
        grid_text(grid, label(spread->mean < (double)spread->most ? (uint64_t)(spread->mean + 0.5)
                                                                  : spread->most)
                            .text);
    grid_text(grid, label(spread->most).text);
}

static void add_row(struct grid *grid, const mpelog_file *log, const struct profile_row *row) {
    const struct spread *measures = row->measures;
    add_name(grid, log, row);
    grid_text(grid, count_label(measures[MEASURE_CALLS].sum).text);
    if (row->kind == MPELOG_STATE) {
        grid_text(grid, time_label(measures[MEASURE_INCLUSIVE].sum).text);
        grid_text(grid, time_label(measures[MEASURE_EXCLUSIVE].sum).text);
        add_spread(grid, &measures[MEASURE_EXCLUSIVE], time_label);
        grid_text(grid,
                  measures[MEASURE_BYTES].sum ? size_label(measures[MEASURE_BYTES].sum).text : "");
    } else if (row->kind == MPELOG_MESSAGE) {
        grid_text(grid, size_label(measures[MEASURE_BYTES].sum).text);
        add_spread(grid, &measures[MEASURE_BYTES], size_label);
    } else {
        add_spread(grid, &measures[MEASURE_CALLS], count_label);
    }
}

static void print_profile(const struct request *request, const struct profile *profile) {
    static const struct {
        const char *sides, *headings, *note;
    } layouts[KIND_COUNT] = {
        {"lrrrrrrr", "state|calls|inclusive|exclusive|least|mean|most|bytes",
         "Least, mean and most: a rank's exclusive time. A receive's bytes: the room it "
         "offered.\n"},
        {"lrrrr", "event|count|least|mean|most", "Least, mean and most: a rank's count.\n"},
        {"lrrrrr", "message sent by|count|bytes|least|mean|most",
         "Least, mean and most: the bytes that a rank sent.\n"},
        {"lrrrr", "counter|readings|least|mean|most",
         "Least, mean and most: a rank's number of readings.\n"}};
    print_scope(request, profile);
    if (profile->rows.count == 0)
        puts("No records.");
    for (size_t at = 0; at < profile->rows.count;) {
        uint32_t kind = profile->rows.items[at].kind;
        struct grid grid = {.sides = layouts[kind].sides};
        grid_headings(&grid, layouts[kind].headings);
        for (; at < profile->rows.count && profile->rows.items[at].kind == kind; at++)
            add_row(&grid, request->log, &profile->rows.items[at]);
        putchar('\n');
        grid_print(&grid);
        fputs(layouts[kind].note, stdout);
    }
}

static json_t *value_of_profile_row(const mpelog_file *log, const struct profile_row *row) {
    static const char *const keys[MEASURE_COUNT] = {"calls", "inclusive_ns", "exclusive_ns",
                                                    "bytes"};
    const mpelog_name *name = mpelog_name_at(log, row->name);
    json_t *object = json_object(), *least = json_object(), *mean = json_object(),
           *most = json_object();
    object_set(object, "kind", json_string(mpelog_kind_word(row->kind)));
    object_set(object, "name", value_of_text(name->text));
    object_set(object, "family", json_string(mpelog_family_word(name->family)));
    object_set(object, "records", value_of_count(row->records));
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct spread *spread = &row->measures[measure];
        object_set(object, keys[measure], value_of_count(spread->sum));
        object_set(least, keys[measure], value_of_count(spread->least));
        object_set(mean, keys[measure], json_real(spread->mean));
        object_set(most, keys[measure], value_of_count(spread->most));
    }
    object_set(object, "least", least);
    object_set(object, "mean", mean);
    object_set(object, "most", most);
    return object;
}

static struct document begin_document(const struct request *request) {
    struct document document = {0};
    document_member(&document, "from_ns", json_integer(window_of(request).from_ns));
    document_member(&document, "until_ns", json_integer(window_of(request).until_ns));
    return document;
}

static void write_profile(const struct request *request, const struct profile *profile) {
    struct document document = begin_document(request);
    document_member(&document, "ranks", value_of_count(profile->ranks));
    document_begin_list(&document, "names");
    for (size_t at = 0; at < profile->rows.count; at++)
        document_item(&document, value_of_profile_row(request->log, &profile->rows.items[at]));
    document_end_list(&document);
    document_end(&document);
}

static void print_square(const struct request *request, const traffic_list *pairs, bool bytes) {
    int32_t ranks = mpelog_run_of(request->log)->ranks;
    char sides[MOST_RANKS_IN_A_SQUARE + 2] = "l";
    memset(sides + 1, 'r', (size_t)ranks);
    struct grid grid = {.sides = sides};
    grid_text(&grid, bytes ? "bytes" : "messages");
    for (int32_t receiver = 0; receiver < ranks; receiver++)
        grid_format(&grid, "to %d", receiver);
    const mpelog_traffic *pair = pairs->items, *end = pair + pairs->count;
    for (int32_t sender = 0; sender < ranks; sender++) {
        if (!filter_meets_ranks(&request->filter, sender, sender))
            continue;
        grid_format(&grid, "from %d", sender);
        for (int32_t receiver = 0; receiver < ranks; receiver++) {
            bool talks = pair < end && pair->sender == sender && pair->receiver == receiver;
            grid_text(&grid, talks ? count_label(bytes ? pair->bytes : pair->messages).text : "-");
            pair += talks;
        }
    }
    grid_print(&grid);
}

static void print_matrix(const struct request *request, const traffic_list *pairs) {
    if (pairs->count == 0) {
        puts("No messages.");
    } else if (mpelog_run_of(request->log)->ranks <= MOST_RANKS_IN_A_SQUARE) {
        print_square(request, pairs, false);
        putchar('\n');
        print_square(request, pairs, true);
    } else {
        printf("%8s  %8s  %15s  %19s\n", "sender", "receiver", "messages", "bytes");
        for (const mpelog_traffic *pair = pairs->items; pair < pairs->items + pairs->count; pair++)
            printf("%8d  %8d  %15s  %19s\n", pair->sender, pair->receiver,
                   count_label(pair->messages).text, count_label(pair->bytes).text);
    }
}

static void write_matrix(const struct request *request, const traffic_list *pairs) {
    struct document document = begin_document(request);
    document_begin_list(&document, "matrix");
    for (size_t at = 0; at < pairs->count; at++)
        document_item(&document, value_of_row(MPELOG_TABLE_TRAFFIC, &pairs->items[at]));
    document_end_list(&document);
    document_end(&document);
}

static int stats(struct request *request) {
    bool json = request->given[OPTION_JSON];
    if (request->given[OPTION_MATRIX]) {
        traffic_list pairs;
        if (traffic_read(request->log, &request->filter, &pairs, &request->error))
            (json ? write_matrix : print_matrix)(request, &pairs);
        free(pairs.items);
    } else {
        struct profile profile;
        if (profile_read(request->log, &request->filter, &profile, &request->error))
            (json ? write_profile : print_profile)(request, &profile);
        free(profile.rows.items);
    }
    return EXIT_SUCCESS;
}

const struct command stats_command = {
    .name = "stats",
    .summary = "show calls, time and bytes for each name",
    .description =
        "Shows calls, time and bytes for each name, and how they spread over the ranks.\n"
        "Exclusive time leaves out the states inside. Time is clipped to --from and --until.",
    .options = OPTION_BIT(OPTION_MATRIX) | FILTER_OPTIONS | OPTION_BIT(OPTION_JSON),
    .read_log = stats};
