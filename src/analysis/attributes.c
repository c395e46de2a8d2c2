#include "analysis/attributes.h"

#include "analysis/log_error.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static int compare_attributes(const void *left, const void *right) {
    return strcmp(((const mpelog_attribute *)left)->name, ((const mpelog_attribute *)right)->name);
}

static int compare_own_rows(const void *left, const void *right) {
    int order = compare_attributes(left, right);
    return order ? order
                 : THREE_WAY(((const mpelog_attribute *)left)->rank,
                             ((const mpelog_attribute *)right)->rank);
}

static bool add_own_row(struct attributes *attributes, mpelog_attribute row) {
    row.name = text_set_keep(&attributes->texts, row.name);
    row.type = text_set_keep(&attributes->texts, row.type);
    row.value = text_set_keep(&attributes->texts, row.value);
    return row.name && row.type && row.value && ARRAY_PUSH(attributes->own_rows, row);
}

/* Moves the first row of each name out of the own rows. */
static bool pick_first_rows(struct attributes *attributes) {
    mpelog_attribute *all = attributes->own_rows.items;
    size_t count = attributes->own_rows.count;
    ARRAY_SORT(attributes->own_rows, compare_own_rows);
    attributes->own_rows.count = 0;
    const char *name = NULL;
    for (size_t index = 0; index < count; index++) {
        if (all[index].name != name && !ARRAY_PUSH(attributes->rows, all[index]))
            return false;
        if (all[index].name == name && all[index].properties & ATTRIBUTE_GLOBAL)
            all[attributes->own_rows.count++] = all[index];
        name = all[index].name;
    }
    return true;
}

bool attributes_read(mpelog_file *log, struct attributes *attributes, struct error *error) {
    *attributes = (struct attributes){0};
    bool has_memory = true;
    mpelog_rows *rows = mpelog_rows_open(log, MPELOG_TABLE_ATTRIBUTE);
    for (const mpelog_attribute *row; has_memory && (row = mpelog_rows_next(rows));)
        has_memory = add_own_row(attributes, *row);
    mpelog_rows_close(rows);
    for (uint32_t id = 0; has_memory && id < mpelog_name_count(log); id++) {
        const mpelog_name *name = mpelog_name_at(log, id);
        if (name->family == MPELOG_FAMILY_ATTRIBUTE && strcmp(name->text, SNAPSHOT_NAME) != 0)
            has_memory =
                add_own_row(attributes, (mpelog_attribute){name->text, "", 0, "", INT32_MAX});
    }
    has_memory = has_memory && pick_first_rows(attributes);
    return log_was_read(log, error) && (has_memory || fail_memory(error));
}

const mpelog_attribute *attributes_find(const struct attributes *attributes, const char *name) {
    if (attributes->rows.count == 0)
        return NULL;
    return bsearch(&(mpelog_attribute){.name = name}, attributes->rows.items,
                   attributes->rows.count, sizeof(mpelog_attribute), compare_attributes);
}

const char *global_value(const struct attributes *attributes, const mpelog_attribute *global,
                         int32_t rank) {
    const mpelog_attribute *own = NULL, wanted = {.name = global->name, .rank = rank};
    if (attributes->own_rows.count)
        own = bsearch(&wanted, attributes->own_rows.items, attributes->own_rows.count,
                      sizeof wanted, compare_own_rows);
    return (own ? own : global)->value;
}

void attributes_free(struct attributes *attributes) {
    free(attributes->own_rows.items);
    free(attributes->rows.items);
    text_set_free(&attributes->texts);
    *attributes = (struct attributes){0};
}

const char *attribute_value(const mpelog_attribute *attribute, const mpelog_record *state,
                            char room[VALUE_ROOM]) {
    if (state->fields & MPELOG_HAS_TEXT || !(state->fields & MPELOG_HAS_VALUE))
        return state->text;
    if (strcmp(attribute->type, "bool") == 0 && (uint64_t)state->value <= 1)
        return state->value ? "true" : "false";
    if (strcmp(attribute->type, "uint") == 0)
        snprintf(room, VALUE_ROOM, "%" PRIu64, (uint64_t)state->value);
    else
        snprintf(room, VALUE_ROOM, "%" PRId64, state->value);
    return room;
}

/* Doubles are compared as doubles, and the rest with all 64 bits of an integer. */
static bool parse_number(const char *type, const char *text, long double *number) {
    char *end;
    *number = strcmp(type, "double") == 0 ? strtod(text, &end) : strtold(text, &end);
    if (end != text)
        return !*end;
    *number = strcasecmp(text, "true") == 0;
    return strcmp(type, "bool") == 0 && (*number || strcasecmp(text, "false") == 0);
}

bool attribute_value_matches(const char *type, const char *value, const char *wanted) {
    if (strcmp(value, wanted) == 0 || fnmatch(wanted, value, 0) == 0)
        return true;
    long double number, wanted_number;
    return strcmp(type, "string") != 0 && parse_number(type, wanted, &wanted_number) &&
           parse_number(type, value, &number) && number == wanted_number;
}

void snapshot_pairs(const char *text, struct bytes *pairs) {
    pairs->size = 0;
    while (*text) {
        for (const char *ender = "=,"; *ender; ender++) {
            for (; *text && *text != *ender; text++) {
                text += *text == '\\' && text[1];
                bytes_append(pairs, text, 1);
            }
            bytes_append(pairs, "", 1);
            text += *text != 0;
        }
        text += *text == ' ';
    }
}
