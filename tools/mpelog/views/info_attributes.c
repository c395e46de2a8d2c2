#include "info_attributes.h"

#include "analysis/attributes.h"
#include "tools/mpelog/cli/output.h"
#include "tools/mpelog/cli/table.h"

enum { LONGEST_LIST = 64 };

struct listing {
    struct attributes attributes;
    json_t *metadata;   /* a list with an object for each attribute */
    json_t *own_values; /* and one with a list for each */
};

static json_t *item_of(const struct listing *listing, json_t *list, const char *name) {
    const mpelog_attribute *row = attributes_find(&listing->attributes, name);
    return row ? json_array_get(list, (size_t)(row - listing->attributes.rows.items)) : NULL;
}

static bool read_listing(struct request *request, struct listing *listing) {
    listing->metadata = json_array();
    listing->own_values = json_array();
    if (!attributes_read(request->log, &listing->attributes, &request->error))
        return false;
    for (size_t index = 0; index < listing->attributes.rows.count; index++) {
        list_add(listing->metadata, json_object());
        list_add(listing->own_values, json_array());
    }
    for (size_t index = 0; index < listing->attributes.own_rows.count; index++) {
        const mpelog_attribute *row = &listing->attributes.own_rows.items[index];
        json_t *object = json_object();
        object_set(object, "rank", json_integer(row->rank));
        object_set(object, "value", value_of_text(row->value));
        list_add(item_of(listing, listing->own_values, row->name), object);
    }
    mpelog_rows *rows = mpelog_rows_open(request->log, MPELOG_TABLE_METADATA);
    for (const mpelog_metadata *pair; (pair = mpelog_rows_next(rows));) {
        json_t *pairs = item_of(listing, listing->metadata, pair->attribute);
        if (pairs)
            object_set_under_text(pairs, pair->key, value_of_text(pair->value));
    }
    mpelog_rows_close(rows);
    return !mpelog_error(request->log);
}

static void free_listing(struct listing *listing) {
    json_decref(listing->metadata);
    json_decref(listing->own_values);
    attributes_free(&listing->attributes);
}

static const char *scope_word(const mpelog_attribute *attribute) {
    if (attribute->properties & ATTRIBUTE_GLOBAL)
        return "global";
    return has_process_scope(attribute) ? "process" : "thread";
}

static void add_metadata(struct grid *grid, json_t *metadata) {
    struct bytes line = {0};
    const char *key;
    json_t *value;
    json_object_foreach(metadata, key, value) {
        const char *parts[] = {line.size ? ", " : "", key, "=", json_string_value(value)};
        for (size_t index = 0; index < COUNT_OF(parts); index++)
            bytes_append(&line, parts[index], strlen(parts[index]));
    }
    if (line.failed)
        out_of_memory();
    grid_format(grid, "%.*s", (int)line.size, bytes_as_span(&line).data);
    bytes_free(&line);
}

void print_attributes(struct request *request) {
    struct listing listing;
    size_t count = read_listing(request, &listing) ? listing.attributes.rows.count : 0;
    size_t shown = count <= LONGEST_LIST || request->given[OPTION_ALL] ? count : LONGEST_LIST;
    if (count) {
        struct grid grid = {.sides = "lllll"};
        grid_headings(&grid, "attribute|type|scope|value|metadata");
        for (size_t index = 0; index < shown; index++) {
            const mpelog_attribute *row = &listing.attributes.rows.items[index];
            grid_text(&grid, row->name);
            grid_text(&grid, row->type);
            grid_format(&grid, "%s%s", scope_word(row),
                        row->properties & ATTRIBUTE_NESTED ? ", nested" : "");
            size_t others = json_array_size(json_array_get(listing.own_values, index));
            if (others)
                grid_format(&grid, "%s (differs on %s rank%s)", row->value,
                            count_label(others).text, plural(others));
            else
                grid_text(&grid, row->value);
            add_metadata(&grid, json_array_get(listing.metadata, index));
        }
        putchar('\n');
        grid_print(&grid);
    }
    if (shown < count)
        printf("%zu of %s attributes; --all lists every one.\n", shown, count_label(count).text);
    free_listing(&listing);
}

bool write_attributes(struct request *request, struct document *document) {
    struct listing listing;
    bool is_read = read_listing(request, &listing);
    if (is_read) {
        document_begin_list(document, "attributes");
        for (size_t index = 0; index < listing.attributes.rows.count; index++) {
            const mpelog_attribute *row = &listing.attributes.rows.items[index];
            json_t *object = value_of_row(MPELOG_TABLE_ATTRIBUTE, row);
            json_object_del(object, "rank");
            object_set(object, "other_values",
                       json_incref(json_array_get(listing.own_values, index)));
            object_set(object, "scope", json_string(scope_word(row)));
            object_set(object, "metadata", json_incref(json_array_get(listing.metadata, index)));
            document_item(document, object);
        }
        document_end_list(document);
    }
    free_listing(&listing);
    return is_read;
}
