/* The values of --by in the rows of mpelog stats, as cells and as JSON. */
#include "analysis/symbols/short_names.h"
#include "stats.h"

#include <errno.h>

struct row_cut stats_row_cut(const struct request *request) {
    return (struct row_cut){.most = request->given[OPTION_ALL] ? 0 : USUAL_MOST_ROWS};
}

const char *shown_labels(const struct request *request, const char *path) {
    static struct bytes room;
    const char *shown = request->given[OPTION_ALL] ? path : short_labels(&room, path);
    if (room.failed)
        out_of_memory();
    return shown;
}

static void add_value(struct grouped_table *table, const struct key *key, struct span value) {
    char *text = copy_text(value);
    const char *name =
        key->kind == KEY_COMM ? criteria_comm_name(table->criteria, strtoll(text, NULL, 10)) : NULL;
    if (name)
        table_format(&table->cells, "%s (%s)", text, name);
    else if (key->kind == KEY_SIZE)
        table_text(&table->cells, size_label(strtoull(text, NULL, 10)).text);
    else
        table_text(&table->cells, is_site_key(key) ? shown_labels(table->request, text) : text);
    free(text);
}

/* Sites are long, and stand last. */
static void add_group(struct grouped_table *table, const uint32_t *group, bool of_sites) {
    for (size_t index = 0; index < table->criteria->by_count; index++) {
        const struct key *key = &table->criteria->by[index];
        if (is_site_key(key) != of_sites)
            continue;
        if (!group)
            table_text(&table->cells, key->kind == KEY_SIZE ? "size from" : key->name);
        else if (*group == GROUP_OTHERS)
            table_text(&table->cells, "(others)");
        else if (groups_value(table->groups, *group, index).data)
            add_value(table, key, groups_value(table->groups, *group, index));
        else
            table_text(&table->cells, "(none)");
    }
}

void grouped_table_begin(struct grouped_table *table, const char *alignments,
                         const char *headings) {
    size_t before = 0, count = table->criteria->by_count;
    for (size_t index = 0; index < count; index++)
        before += !is_site_key(&table->criteria->by[index]);
    snprintf(table->alignments, sizeof table->alignments, "%.*s%s%.*s", (int)before, "llllllll",
             alignments, (int)(count - before), "llllllll");
    table->cells = (struct table){.alignments = table->alignments};
    add_group(table, NULL, false);
    table_cells(&table->cells, headings);
    add_group(table, NULL, true);
}

void grouped_row_begin(struct grouped_table *table, uint32_t group) {
    add_group(table, &group, false);
}

void grouped_row_end(struct grouped_table *table, uint32_t group) {
    add_group(table, &group, true);
}

/* As in the log, a double stays text, and so keeps all its digits. */
static void write_typed(struct json *json, const struct key *key, const char *text) {
    const char *type = key->kind == KEY_ATTRIBUTE ? key->attribute->type
                       : is_number_key(key)       ? "int"
                                                  : "";
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    bool is_integer = errno == 0 && end != text && !*end;
    if (strcmp(type, "bool") == 0 && (strcmp(text, "true") == 0 || strcmp(text, "false") == 0))
        json_add_bool(json, NULL, *text == 't');
    else if (is_integer && (strcmp(type, "int") == 0 || strcmp(type, "uint") == 0))
        json_add_int(json, NULL, number);
    else
        json_add_text(json, NULL, text);
}

void write_group(struct json *json, const struct criteria *criteria, const struct groups *groups,
                 uint32_t group) {
    if (criteria->by_count == 0)
        return;
    if (group == GROUP_OTHERS) {
        json_add_null(json, "by");
        return;
    }
    json_begin_object(json, "by");
    for (size_t index = 0; index < criteria->by_count; index++) {
        struct span value = groups_value(groups, group, index);
        char *text = value.data ? copy_text(value) : NULL;
        json_add_key(json, criteria->by[index].name);
        if (text)
            write_typed(json, &criteria->by[index], text);
        else
            json_add_null(json, NULL);
        free(text);
    }
    json_end(json);
}

void remark_on_others(const struct groups *groups) {
    if (groups->has_others)
        remark("after the first %s groups, the rest are added up as (others); narrow the question "
               "with --where, --from or --until",
               count_label(groups->keys.texts.count).text);
}
