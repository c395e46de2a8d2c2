#include "json.h"

#include "base/text.h"
#include "output.h"

#include <stdio.h>
#include <stdlib.h>

static json_t *made(json_t *value) {
    if (!value)
        out_of_memory();
    return value;
}

static void write_value(json_t *value) {
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    if (!text)
        out_of_memory();
    for (const char *at = text; *at; at++)
        *at == '\x7f' ? fputs("\\u007F", stdout) : putchar(*at);
    free(text);
    json_decref(value);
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
