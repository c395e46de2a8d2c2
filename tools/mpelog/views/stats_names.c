/* mpelog stats: the tables by name, for each group of --by. */
#include "measures.h"
#include "model/record.h"
#include "stats.h"

#include <math.h>

enum { TABLE_OF_SAMPLES = KIND_COUNT, TABLE_OF_CHANGES, TABLE_OF_LEVELS, TABLES };

static const struct {
    const char *alignments, *headings, *note;
} layouts[TABLES] = {
    {"lrrrrrrr", "state|calls|inclusive|exclusive|least|mean|most|bytes",
     "Least, mean and most: a rank's exclusive time. A receive's bytes: the room it offered."},
    {"lrrrr", "event|count|least|mean|most", "Least, mean and most: a rank's count."},
    {"lrrrrr", "message sent by|count|bytes|least|mean|most",
     "Least, mean and most: the bytes that a rank sent."},
    {"lrrrr", "counter|readings|least|mean|most",
     "Least, mean and most: a rank's number of readings."},
    {"lrrrrr", "sample|count|CPU time|least|mean|most", "Least, mean and most: a rank's CPU time."},
    {"llrrrrrr", "change of|in|inclusive|exclusive|least|mean|most|measured",
     "Least, mean and most: a rank's inclusive change. Measured: the share of the state's time\n"
     "that lies between readings taken within it."},
    {"llrrrrr", "level of|in|highest|least|mean|rise|measured",
     "Highest: of any rank's readings. Least and mean: of each rank's highest. Rise: of all "
     "ranks."}};

struct stats_view {
    const struct request *request;
    const struct criteria *criteria;
    const struct breakdown *breakdown;
    const struct lacks *lacks;
    struct grouped_table table;
    struct row_cut cut;
};

static void begin_table(struct stats_view *view, int table_id) {
    grouped_table_begin(&view->table, layouts[table_id].alignments, layouts[table_id].headings);
    view->cut = stats_row_cut(view->request);
}

static void end_table(struct stats_view *view, int table_id, size_t rows) {
    if (rows) {
        putchar('\n');
        table_print(&view->table.cells);
        puts(layouts[table_id].note);
        if (table_id == MPELOG_STATE && view->criteria->uses_arguments)
            puts("Only calls that have such an argument are counted. A wait or test has none.");
        else if (table_id == MPELOG_STATE)
            print_outside_caveat(view->lacks);
        row_cut_print(&view->cut, "row");
    }
    bytes_free(&view->table.cells.cells);
}

/* A user's name may be the same as one of MPI's, and an attribute's the same as a region's. */
static void add_name(struct table *table, const mpelog_name *name, uint32_t kind) {
    bool is_posing = is_users_family(name->family) && strncmp(name->text, "MPI_", 4) == 0;
    bool is_attribute = name->family == MPELOG_FAMILY_ATTRIBUTE && kind == MPELOG_STATE;
    table_format(table, "%s%s", name->text,
                 is_attribute ? " (attribute)"
                 : is_posing  ? " (user)"
                              : "");
}

static int table_of(const mpelog_file *log, const struct profile_row *row) {
    return row->kind == MPELOG_EVENT &&
                   mpelog_name_at(log, row->name)->family == MPELOG_FAMILY_SAMPLE
               ? TABLE_OF_SAMPLES
               : (int)row->kind;
}

static void add_times(struct table *table, const struct spread *measures) {
    table_text(table, time_label(measures[MEASURE_INCLUSIVE].sum).text);
    table_text(table, time_label(measures[MEASURE_EXCLUSIVE].sum).text);
    table_spread(table, &measures[MEASURE_EXCLUSIVE], time_label);
    table_text(table,
               measures[MEASURE_BYTES].sum ? size_label(measures[MEASURE_BYTES].sum).text : "");
}

static void add_outside(struct stats_view *view, const struct profile_row *row) {
    table_text(&view->table.cells, outside_label(lacks_mpi_time(view->lacks)));
    table_text(&view->table.cells, "");
    add_times(&view->table.cells, row->measures);
}

static void add_row(struct table *table, const mpelog_file *log, const struct profile_row *row) {
    const struct spread *measures = row->measures;
    const mpelog_name *name = mpelog_name_at(log, row->name);
    add_name(table, name, row->kind);
    table_text(table, count_label(measures[MEASURE_CALLS].sum).text);
    if (row->kind == MPELOG_STATE && name->family == MPELOG_FAMILY_ATTRIBUTE) {
        table_text(table, time_label(measures[MEASURE_INCLUSIVE].sum).text);
        table_cells(table, "||||");
    } else if (row->kind == MPELOG_STATE) {
        add_times(table, measures);
    } else if (row->kind == MPELOG_MESSAGE) {
        table_text(table, size_label(measures[MEASURE_BYTES].sum).text);
        table_spread(table, &measures[MEASURE_BYTES], size_label);
    } else if (table_of(log, row) == TABLE_OF_SAMPLES) {
        table_text(table, time_label(measures[MEASURE_INCLUSIVE].sum).text);
        table_spread(table, &measures[MEASURE_INCLUSIVE], time_label);
    } else {
        table_spread(table, &measures[MEASURE_CALLS], count_label);
    }
}

static uint64_t size_of_row(const struct profile_row *row, int table_id) {
    bool has_time = table_id == MPELOG_STATE || table_id == TABLE_OF_SAMPLES;
    return row
        ->measures[has_time                     ? MEASURE_INCLUSIVE
                   : table_id == MPELOG_MESSAGE ? MEASURE_BYTES
                                                : MEASURE_CALLS]
        .sum;
}

static void print_rows(struct stats_view *view, int table_id) {
    const mpelog_file *log = view->request->log;
    size_t rows = 0;
    begin_table(view, table_id);
    for (size_t index = 0; index < view->breakdown->rows.count; index++) {
        const struct profile_row *row = &view->breakdown->rows.items[index].row;
        if (table_of(log, row) == table_id)
            row_cut_add(&view->cut, size_of_row(row, table_id));
    }
    for (size_t index = 0; index < view->breakdown->rows.count; index++) {
        const struct breakdown_row *row = &view->breakdown->rows.items[index];
        if (table_of(log, &row->row) != table_id ||
            !row_cut_shows(&view->cut, size_of_row(&row->row, table_id)))
            continue;
        grouped_row_begin(&view->table, row->group);
        if (row->row.name == OUTSIDE_NAME)
            add_outside(view, &row->row);
        else
            add_row(&view->table.cells, log, &row->row);
        grouped_row_end(&view->table, row->group);
        rows++;
    }
    end_table(view, table_id, rows);
}

typedef struct label amount_label(uint64_t amount);

static amount_label *label_for(const char *counter, uint64_t least) {
    if (counter_unit(counter) == UNIT_NS)
        return time_label;
    return counter_unit(counter) == UNIT_BYTES && (int64_t)least >= 0 ? size_label : change_label;
}

static void add_change(struct table *table, const char *counter, const mpelog_name *state,
                       const struct counter_change *change) {
    amount_label *label = label_for(counter, change->inclusive.least | change->exclusive.least);
    table_text(table, label(change->inclusive.sum).text);
    table_text(table, state && state->family == MPELOG_FAMILY_ATTRIBUTE
                          ? ""
                          : label(change->exclusive.sum).text);
    table_spread(table, &change->inclusive, label);
}

static void add_level(struct table *table, const char *counter,
                      const struct counter_change *change) {
    amount_label *label = label_for(counter, change->highest.least);
    table_text(table, label(change->highest.most).text);
    table_text(table, label(change->highest.least).text);
    table_mean(table, &change->highest, label);
    table_text(table, label_for(counter, change->inclusive.sum)(change->inclusive.sum).text);
}

static void add_counter(struct stats_view *view, const struct counter_change *change,
                        int table_id) {
    struct table *table = &view->table.cells;
    const mpelog_file *log = view->request->log;
    const mpelog_name *state =
        change->state == WHOLE_THREADS ? NULL : mpelog_name_at(log, change->state);
    const char *counter = mpelog_name_at(log, change->counter)->text;
    grouped_row_begin(&view->table, change->group);
    table_text(table, counter);
    if (state)
        add_name(table, state, MPELOG_STATE);
    else
        table_text(table, "(all)");
    if (table_id == TABLE_OF_LEVELS)
        add_level(table, counter, change);
    else
        add_change(table, counter, state, change);
    if (!state)
        table_text(table, "");
    else if (change->measured_ns >= change->state_ns)
        table_text(table, "100%");
    else
        table_format(table, "%d%%",
                     (int)((__uint128_t)change->measured_ns * 100 / change->state_ns));
    grouped_row_end(&view->table, change->group);
}

/* A counter that has merely fallen may be a total that was reset, so it is in both tables. */
static bool is_in_table(const struct stats_view *view, const struct counter_change *change,
                        int table_id) {
    return table_id == TABLE_OF_LEVELS
               ? change->is_level
               : !is_peak_counter(mpelog_name_at(view->request->log, change->counter)->text);
}

static bool is_worth_a_row(const struct stats_view *view, const struct counter_change *change,
                           int table_id) {
    return table_id == TABLE_OF_LEVELS || change->inclusive.least || change->inclusive.most ||
           view->request->given[OPTION_ALL];
}

/* Counters have no common unit, so a row's size is its share of its counter's largest. The rows of
 * a counter follow each other, and `largest` is carried from one to the next. */
static uint64_t size_of_change(const struct breakdown *breakdown, size_t index, double *largest) {
    const struct counter_change *changes = breakdown->changes.items;
    if (index == 0 || changes[index - 1].counter != changes[index].counter) {
        *largest = 1;
        for (size_t at = index;
             at < breakdown->changes.count && changes[at].counter == changes[index].counter; at++)
            *largest = fmax(*largest, fabs((double)(int64_t)changes[at].inclusive.sum));
    }
    return (uint64_t)(fabs((double)(int64_t)changes[index].inclusive.sum) / *largest * UINT32_MAX);
}

static void print_counters(struct stats_view *view, int table_id) {
    const struct breakdown *breakdown = view->breakdown;
    size_t rows = 0, hidden = 0;
    double largest = 1;
    begin_table(view, table_id);
    for (size_t index = 0; index < breakdown->changes.count; index++) {
        const struct counter_change *change = &breakdown->changes.items[index];
        uint64_t size = size_of_change(breakdown, index, &largest);
        if (is_in_table(view, change, table_id) && is_worth_a_row(view, change, table_id))
            row_cut_add(&view->cut, size);
    }
    for (size_t index = 0; index < breakdown->changes.count; index++) {
        const struct counter_change *change = &breakdown->changes.items[index];
        uint64_t size = size_of_change(breakdown, index, &largest);
        if (!is_in_table(view, change, table_id))
            continue;
        if (!is_worth_a_row(view, change, table_id)) {
            hidden++;
        } else if (row_cut_shows(&view->cut, size)) {
            add_counter(view, change, table_id);
            rows++;
        }
    }
    end_table(view, table_id, rows);
    if (hidden)
        printf("%sNot shown: %s counter row%s with no change; --all lists every one.\n",
               rows ? "" : "\n", count_label(hidden).text, plural(hidden));
}

static void print_tables(struct stats_view *view) {
    const struct breakdown *breakdown = view->breakdown;
    print_stats_scope(view->request, breakdown->ranks, view->lacks);
    if (breakdown->rows.count == 0 && breakdown->changes.count == 0)
        puts("No records.");
    for (int table_id = 0; table_id < TABLE_OF_CHANGES; table_id++)
        if (table_id != MPELOG_COUNTER || breakdown->changes.count == 0 ||
            view->request->given[OPTION_ALL])
            print_rows(view, table_id);
    print_counters(view, TABLE_OF_CHANGES);
    print_counters(view, TABLE_OF_LEVELS);
}

static void begin_row(struct json *json, const struct stats_view *view, uint32_t group) {
    json_begin_object(json, NULL);
    write_group(json, view->criteria, &view->breakdown->groups, group);
}

static void write_name(struct json *json, const mpelog_name *name) {
    json_add_text(json, "name", name ? name->text : NULL);
    json_add_text(json, "family", name ? mpelog_family_word(name->family) : NULL);
}

/* Samples keep their CPU time in the place of inclusive time, and it gets a key of its own. */
static void write_name_row(struct json *json, const struct stats_view *view,
                           const struct breakdown_row *grouped) {
    enum { CPU_TIME = MEASURE_COUNT };
    const struct profile_row *row = &grouped->row;
    bool is_of_samples = table_of(view->request->log, row) == TABLE_OF_SAMPLES;
    const char *keys[MEASURE_COUNT + 1] = {[CPU_TIME] = "cpu_ns"};
    struct spread spreads[MEASURE_COUNT + 1] = {{0}};
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        keys[measure] = measure_keys[measure];
        spreads[is_of_samples && measure == MEASURE_INCLUSIVE ? CPU_TIME : measure] =
            row->measures[measure];
    }
    begin_row(json, view, grouped->group);
    json_add_text(json, "kind", mpelog_kind_word(row->kind));
    write_name(json, mpelog_name_at(view->request->log, row->name));
    json_add_count(json, "records", row->records);
    write_sums(json, keys, spreads, MEASURE_COUNT);
    write_spreads(json, keys, spreads, MEASURE_COUNT + is_of_samples);
    if (is_of_samples)
        json_add_int(json, keys[CPU_TIME], (int64_t)spreads[CPU_TIME].sum);
    json_end(json);
}

static void write_outside(struct json *json, const struct stats_view *view,
                          const struct breakdown_row *grouped) {
    static const char *const keys[] = {"inclusive_ns", "exclusive_ns"};
    const struct spread *measures = grouped->row.measures;
    const struct spread spreads[] = {measures[MEASURE_INCLUSIVE], measures[MEASURE_EXCLUSIVE]};
    begin_row(json, view, grouped->group);
    json_add_text(json, "name", outside_label(lacks_mpi_time(view->lacks)));
    json_add_bool(json, "may_hold_calls", may_hold_calls(view->lacks));
    json_add_int(json, "inclusive_ns", (int64_t)spreads[0].sum);
    write_spreads(json, keys, spreads, COUNT_OF(keys));
    json_add_int(json, "exclusive_ns", (int64_t)spreads[1].sum);
    json_end(json);
}

static void write_change(struct json *json, const struct stats_view *view,
                         const struct counter_change *change) {
    static const char *const keys[] = {"inclusive", "exclusive", "highest"};
    const struct spread spreads[] = {change->inclusive, change->exclusive, change->highest};
    const mpelog_file *log = view->request->log;
    begin_row(json, view, change->group);
    json_add_text(json, "counter", mpelog_name_at(log, change->counter)->text);
    write_name(json, change->state == WHOLE_THREADS ? NULL : mpelog_name_at(log, change->state));
    json_add_count(json, "measured_ns", change->measured_ns);
    json_add_count(json, "inclusive_ns", change->state_ns);
    json_add_int(json, "inclusive", (int64_t)change->inclusive.sum);
    write_spreads(json, keys, spreads, change->is_level ? 3 : 2);
    json_add_int(json, "exclusive", (int64_t)change->exclusive.sum);
    if (change->is_level)
        json_add_int(json, "highest", (int64_t)change->highest.most);
    json_end(json);
}

static void write_tables(struct stats_view *view) {
    const struct breakdown *breakdown = view->breakdown;
    struct json *json = begin_stats_document(view->request, view->lacks);
    json_add_count(json, "ranks", breakdown->ranks);
    json_add_count(json, "thread_ns", breakdown->thread_ns);
    json_begin_lines(json, "names");
    for (size_t index = 0; index < breakdown->rows.count; index++)
        if (breakdown->rows.items[index].row.name != OUTSIDE_NAME)
            write_name_row(json, view, &breakdown->rows.items[index]);
    json_end(json);
    json_begin_lines(json, "outside_mpi");
    for (size_t index = 0; index < breakdown->rows.count; index++)
        if (breakdown->rows.items[index].row.name == OUTSIDE_NAME)
            write_outside(json, view, &breakdown->rows.items[index]);
    json_end(json);
    json_begin_lines(json, "counters");
    for (size_t index = 0; index < breakdown->changes.count; index++)
        write_change(json, view, &breakdown->changes.items[index]);
    json_end(json);
    json_end(json);
}

uint32_t stats_of_names(struct request *request, const struct breakdown_request *asked,
                        const struct lacks *lacks) {
    struct breakdown breakdown;
    if (breakdown_read(request->log, asked, &breakdown, &request->error)) {
        struct stats_view view = {request,
                                  asked->criteria,
                                  &breakdown,
                                  lacks,
                                  {request, asked->criteria, &breakdown.groups, "", {0}},
                                  {0}};
        (request->given[OPTION_JSON] ? write_tables : print_tables)(&view);
        remark_on_others(&breakdown.groups);
    }
    breakdown_free(&breakdown);
    return breakdown.conditions_met;
}
