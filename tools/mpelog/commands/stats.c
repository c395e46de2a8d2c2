/* mpelog stats: calls, time and bytes by name, by path, or from rank to rank. */
#include "analysis/lacks_json.h"
#include "model/record.h"
#include "tools/mpelog/cli/output.h"
#include "tools/mpelog/views/lacks_text.h"
#include "tools/mpelog/views/sites.h"
#include "tools/mpelog/views/stats_parts.h"

#include <math.h>
#include <stdlib.h>

struct window {
    int64_t from_ns, until_ns;
};

static struct window window_of(const struct request *request) {
    const mpelog_run *run = mpelog_run_of(request->log);
    int64_t from = time_min(time_max(request->filter.from_ns, run->start_ns), run->end_ns);
    return (struct window){from, time_max(time_min(request->filter.until_ns, run->end_ns), from)};
}

void print_stats_scope(const struct request *request, uint32_t ranks, const struct lacks *lacks) {
    struct window window = window_of(request);
    printf("%s: %s rank%s, %s", printable(request->path), count_label(ranks).text, plural(ranks),
           duration_label(window.until_ns - window.from_ns).text);
    if (request->given[OPTION_FROM] || request->given[OPTION_UNTIL])
        printf(" from %s s to %s s", seconds_label(window.from_ns).text,
               seconds_label(window.until_ns).text);
    const char *joint = ", where";
    for (size_t index = 0; index < request->uses.count; index++) {
        if (request->uses.items[index].id == OPTION_WHERE) {
            printf("%s %s", joint, printable(request->uses.items[index].value));
            joint = " and";
        }
    }
    putchar('\n');
    print_lacks("Incomplete", lacks);
    if (lacks->kinds)
        puts("The figures are only of the records that the log has.");
    if (lacks_has(lacks, LACK_UNFINISHED_RANKS))
        puts("A state that never ended is taken to last as long as the log.");
}

void print_outside_caveat(const struct lacks *lacks) {
    if (lacks_mpi_time(lacks))
        puts("A call that the log lacks counts for the state around it, so the time outside MPI is "
             "unknown.");
    else if (lacks->may_hide_omissions)
        puts("This log does not say whether calls were left out. Any such count as outside MPI.");
}

struct document stats_document(const struct request *request, const struct lacks *lacks) {
    struct document document = {0};
    document_member(&document, "from_ns", json_integer(window_of(request).from_ns));
    document_member(&document, "until_ns", json_integer(window_of(request).until_ns));
    document_member(&document, "lacks", lacks_as_json(lacks));
    return document;
}

struct label time_label(uint64_t ns) {
    return duration_label((int64_t)ns);
}

struct label change_label(uint64_t change) {
    struct label label = count_label((int64_t)change < 0 ? 0 - change : change);
    if ((int64_t)change < 0) {
        memmove(label.text + 1, label.text, sizeof label.text - 1);
        label.text[0] = '-';
    }
    return label;
}

void grid_mean(struct grid *grid, const struct spread *spread,
               struct label (*label)(uint64_t amount)) {
    if ((label == count_label || label == change_label) && fabs(spread->mean) < 1000)
        grid_format(grid, "%.4g", spread->mean);
    else if (spread->mean < (double)(int64_t)spread->most)
        grid_text(grid, label((uint64_t)llround(spread->mean)).text);
    else
        grid_text(grid, label(spread->most).text);
}

void grid_spread(struct grid *grid, const struct spread *spread,
                 struct label (*label)(uint64_t amount)) {
    grid_text(grid, label(spread->least).text);
    grid_mean(grid, spread, label);
    grid_text(grid, label(spread->most).text);
}

static json_t *member_of(json_t *object, const char *key) {
    if (!json_object_get(object, key))
        object_set(object, key, json_object());
    return json_object_get(object, key);
}

void object_set_spread(json_t *object, const char *key, const struct spread *spread) {
    object_set(object, key, json_integer((json_int_t)spread->sum));
    object_set(member_of(object, "least"), key, json_integer((json_int_t)spread->least));
    object_set(member_of(object, "mean"), key, json_real(spread->mean));
    object_set(member_of(object, "most"), key, json_integer((json_int_t)spread->most));
}

void object_set_measures(json_t *object, const struct spread measures[MEASURE_COUNT]) {
    static const char *const keys[MEASURE_COUNT] = {"calls", "inclusive_ns", "exclusive_ns",
                                                    "bytes"};
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        object_set(object, keys[measure], json_null()); /* so that the sums stand together */
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        object_set_spread(object, keys[measure], &measures[measure]);
}

static bool check_usage(const struct request *request) {
    const struct command *command = request->command;
    size_t counts[OPTION_COUNT] = {0};
    for (size_t index = 0; index < request->uses.count; index++) {
        const struct option_use *use = &request->uses.items[index];
        counts[use->id]++;
        if (use->id == OPTION_WHERE && !strchr(use->value, '='))
            return refuse_usage(command, "--where %.60s: expected KEY=VALUE, such as region=solve",
                                use->value);
    }
    if (counts[OPTION_BY] > CRITERIA_MOST_BY || counts[OPTION_WHERE] > CRITERIA_MOST_WHERE)
        return refuse_usage(command, "--by may be given %d times and --where %d times",
                            CRITERIA_MOST_BY, CRITERIA_MOST_WHERE);
    if (counts[OPTION_MATRIX] && (counts[OPTION_BY] || counts[OPTION_TREE]))
        return refuse_usage(command, "--matrix takes --where, but neither --by nor --tree");
    return true;
}

static bool read_criteria(struct request *request, struct criteria *criteria) {
    bool is_good = criteria_start(criteria, request->log, &request->error);
    for (size_t index = 0; is_good && index < request->uses.count; index++) {
        const struct option_use *use = &request->uses.items[index];
        if (use->id == OPTION_BY || use->id == OPTION_WHERE)
            is_good = (use->id == OPTION_BY ? criteria_add_by : criteria_add_where)(
                criteria, request->log, use->value, &request->error);
    }
    return is_good;
}

static void explain_unmet(const struct criteria *criteria, uint32_t met) {
    for (size_t index = 0; index < criteria->where_count; index++)
        if (!(met >> index & 1))
            remark("no value of %.100s in this selection matches '%.200s'",
                   criteria->where[index].key.name, criteria->where[index].value);
}

static int stats(struct request *request) {
    struct criteria criteria;
    struct breakdown_request asked = {&request->filter, &criteria, open_symbols(request)};
    struct lacks lacks = {0};
    if (read_criteria(request, &criteria) &&
        lacks_read(request->log, &request->filter, &lacks, &request->error)) {
        uint32_t met = (request->given[OPTION_MATRIX] ? stats_of_traffic
                        : request->given[OPTION_TREE] ? stats_of_paths
                                                      : stats_of_names)(request, &asked, &lacks);
        if (!request->error.failed)
            explain_unmet(&criteria, met);
    }
    close_symbols(asked.symbols);
    criteria_free(&criteria);
    lacks_free(&lacks);
    return EXIT_SUCCESS;
}

const struct command stats_command = {
    .name = "stats",
    .summary = "show calls, time and bytes for each name",
    .description =
        "Shows calls, time and bytes for each name, and how they spread over the ranks.\n"
        "Exclusive time leaves out the states inside. Time is clipped to --from and --until.\n"
        "--by and --where take region, callsite, callpath or an attribute that info lists.",
    .options = OPTION_BIT(OPTION_ALL) | OPTION_BIT(OPTION_MATRIX) | OPTION_BIT(OPTION_BY) |
               OPTION_BIT(OPTION_WHERE) | OPTION_BIT(OPTION_TREE) | FILTER_OPTIONS |
               OPTION_BIT(OPTION_JSON),
    .check_usage = check_usage,
    .read_log = stats};
