#include "info_attributes.h"

#include "analysis/attribute_listing.h"
#include "tools/mpelog/cli/output.h"
#include "tools/mpelog/cli/table.h"

enum { LONGEST_LIST = 64 };

static const char *scope_word(const mpelog_attribute *attribute) {
    if (attribute->properties & ATTRIBUTE_GLOBAL)
        return "global";
    return has_process_scope(attribute) ? "process" : "thread";
}

static void add_metadata(struct table *table, const struct listed_attribute *item) {
    struct bytes line = {0};
    for (size_t at = 0; at < item->metadata.count; at++) {
        const mpelog_metadata *pair = &item->metadata.items[at];
        const char *parts[] = {at ? ", " : "", pair->key, "=", pair->value};
        for (size_t index = 0; index < COUNT_OF(parts); index++)
            bytes_append(&line, parts[index], strlen(parts[index]));
    }
    if (line.failed)
        out_of_memory();
    table_format(table, "%.*s", (int)line.size, bytes_as_span(&line).data);
    bytes_free(&line);
}

void print_attributes(struct request *request) {
    struct attribute_listing listing;
    size_t count =
        attribute_listing_read(request->log, &listing, &request->error) ? listing.count : 0;
    size_t shown = count <= LONGEST_LIST || request->given[OPTION_ALL] ? count : LONGEST_LIST;
    if (count) {
        struct table table = {.alignments = "lllll"};
        table_cells(&table, "attribute|type|scope|value|metadata");
        for (size_t index = 0; index < shown; index++) {
            const mpelog_attribute *row = listing.items[index].row;
            table_text(&table, row->name);
            table_text(&table, row->type);
            table_format(&table, "%s%s", scope_word(row),
                         row->properties & ATTRIBUTE_NESTED ? ", nested" : "");
            size_t others = listing.items[index].other_values.count;
            if (others)
                table_format(&table, "%s (differs on %s rank%s)", row->value,
                             count_label(others).text, plural(others));
            else
                table_text(&table, row->value);
            add_metadata(&table, &listing.items[index]);
        }
        putchar('\n');
        table_print(&table);
    }
    if (shown < count)
        printf("%zu of %s attributes; --all lists every one.\n", shown, count_label(count).text);
    attribute_listing_free(&listing);
}

static void write_attribute(struct json *json, const struct listed_attribute *item) {
    json_begin_object(json, NULL);
    json_add_text(json, "name", item->row->name);
    json_add_text(json, "type", item->row->type);
    json_add_count(json, "properties", item->row->properties);
    json_add_text(json, "value", item->row->value);
    json_begin_array(json, "other_values");
    for (size_t at = 0; at < item->other_values.count; at++) {
        json_begin_object(json, NULL);
        json_add_int(json, "rank", item->other_values.items[at].rank);
        json_add_text(json, "value", item->other_values.items[at].value);
        json_end(json);
    }
    json_end(json);
    json_add_text(json, "scope", scope_word(item->row));
    json_begin_object(json, "metadata");
    for (size_t at = 0; at < item->metadata.count; at++) {
        json_add_key(json, item->metadata.items[at].key);
        json_add_text(json, NULL, item->metadata.items[at].value);
    }
    json_end(json);
    json_end(json);
}

bool write_attributes(struct request *request, struct json *json) {
    struct attribute_listing listing;
    bool is_read = attribute_listing_read(request->log, &listing, &request->error);
    if (is_read) {
        json_begin_lines(json, "attributes");
        for (size_t index = 0; index < listing.count; index++)
            write_attribute(json, &listing.items[index]);
        json_end(json);
    }
    attribute_listing_free(&listing);
    return is_read;
}
