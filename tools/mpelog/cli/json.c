#include "json.h"

#include "base/text.h"
#include "output.h"
#include "slog/tables/columns.h"
#include "json/json_text.h"

#include <stdio.h>

static json_t *made(json_t *value) {
    if (!value)
        out_of_memory();
    return value;
}

static void write_value(json_t *value) {
    static struct bytes room;
    room.size = 0;
    json_put_value(&room, value);
    if (room.failed)
        out_of_memory();
    fwrite(room.data, 1, room.size, stdout);
}

static void write_key(struct document *document, const char *key) {
    printf("%s\n  \"%s\": ", document->has_members ? "," : "{", key);
    document->has_members = true;
}

void document_member(struct document *document, const char *key, json_t *value) {
    write_key(document, key);
    write_value(value);
}

void document_begin_list(struct document *document, const char *key) {
    write_key(document, key);
    putchar('[');
    document->has_items = false;
}

static void begin_item(struct document *document) {
    fputs(document->has_items ? ",\n    " : "\n    ", stdout);
    document->has_items = true;
}

void document_item(struct document *document, json_t *value) {
    begin_item(document);
    write_value(value);
}

void document_written_item(struct document *document, struct span item) {
    begin_item(document);
    fwrite(item.data, 1, item.size, stdout);
}

void document_end_list(struct document *document) {
    fputs(document->has_items ? "\n  ]" : "]", stdout);
}

void document_end(struct document *document) {
    puts(document->has_members ? "\n}" : "{}");
}

void object_set(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new_nocheck(object, key, value) != 0)
        out_of_memory();
}

void object_set_under_text(json_t *object, const char *key, json_t *value) {
    json_t *valid = value_of_text(key);
    object_set(object, json_string_value(valid), value);
    json_decref(valid);
}

void list_add(json_t *list, json_t *value) {
    if (json_array_append_new(list, value) != 0)
        out_of_memory();
}

json_t *value_of_text(const char *text) {
    static struct bytes room;
    const char *valid = text_as_utf8(&room, text);
    return made(room.failed ? NULL : json_string_nocheck(valid));
}

json_t *value_of_count(uint64_t count) {
    return made(count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count));
}

static json_t *value_of_ranges(const mpelog_comm *comm) {
    json_t *list = made(json_array());
    for (size_t index = 0; index < comm->range_count; index++) {
        mpelog_range range = comm->ranges[index];
        list_add(list, json_pack("{sisisi}", "first", range.first, "stride", range.stride, "count",
                                 range.count));
    }
    return list;
}

json_t *value_of_row(enum mpelog_table table, const void *row) {
    const struct slog_schema *schema = slog_table_schema((int)table);
    json_t *object = made(json_object());
    for (size_t id = 0; id < schema->column_count; id++) {
        const struct slog_column *column = &schema->columns[id];
        json_t *value;
        if (column->type == SLOG_TEXT)
            value = value_of_text(slog_column_text(column, row));
        else if (column->type == SLOG_RANGES)
            value = value_of_ranges(row);
        else if (column->type == SLOG_SIGNED)
            value = json_integer((json_int_t)slog_column_number(column, row));
        else
            value = value_of_count(slog_column_number(column, row));
        object_set(object, column->name, value);
    }
    return object;
}
