#include "json/json_text.h"

#include "base/array.h"
#include "base/digits.h"
#include "base/text.h"

#include <stdlib.h>

/* DEL is the one control character that JSON_ENSURE_ASCII lets through. */
static int append_piece(const char *piece, size_t size, void *out) {
    const char *end = piece + size;
    for (const char *found; (found = memchr(piece, '\x7f', (size_t)(end - piece)));
         piece = found + 1) {
        bytes_append(out, piece, (size_t)(found - piece));
        bytes_append(out, "\\u007F", 6);
    }
    bytes_append(out, piece, (size_t)(end - piece));
    return 0;
}

void json_put_value(struct bytes *out, json_t *value) {
    size_t flags = JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15);
    if (!value || json_dump_callback(value, append_piece, out, flags) != 0)
        out->failed = true;
    json_decref(value);
}

void json_put_count(struct json_text *json, const char *syntax, uint64_t count) {
    struct bytes *out = json->out;
    json_put(json, syntax);
    if (!bytes_reserve(out, DIGITS_ROOM))
        return;
    char *start = (char *)out->data + out->size, *end = start + 1;
    if (count < 10)
        *start = (char)('0' + count);
    else
        end = put_many_digits(start, count);
    out->size += (size_t)(end - start);
}

void json_put_number(struct json_text *json, const char *syntax, int64_t number) {
    if (number >= 0) {
        json_put_count(json, syntax, (uint64_t)number);
    } else {
        json_put(json, syntax);
        json_put_count(json, "-", 0 - (uint64_t)number);
    }
}

static void put_string(struct json_text *json, struct bytes *out, const char *text) {
    const char *valid = text_as_utf8(&json->room, text);
    json->mended_texts += strcmp(valid, text) != 0;
    json_put_value(out, json->room.failed ? NULL : json_string_nocheck(valid));
}

void json_put_text(struct json_text *json, const char *syntax, const char *text) {
    json_put(json, syntax);
    put_string(json, json->out, text);
}

void json_put_name(struct json_text *json, const char *syntax, uint32_t name) {
    if (!json->names)
        json->names = calloc(mpelog_name_count(json->log), sizeof *json->names);
    struct bytes *string = json->names ? &json->names[name] : NULL;
    if (string && string->size == 0)
        put_string(json, string, mpelog_name_at(json->log, name)->text);
    json_put(json, syntax);
    if (string && !string->failed)
        bytes_append(json->out, string->data, string->size);
    else
        json->out->failed = true;
}

void json_put_fields(struct json_text *json, const mpelog_record *record) {
    const struct {
        const char *key;
        uint32_t field;
        int64_t number;
    } numbers[] = {{",\"peer\":", MPELOG_HAS_PEER, record->peer},
                   {",\"tag\":", MPELOG_HAS_TAG, record->tag},
                   {",\"comm\":", MPELOG_HAS_COMM, record->comm},
                   {",\"bytes\":", MPELOG_HAS_BYTES, record->bytes},
                   {",\"peer_thread\":", MPELOG_HAS_PEER_THREAD, record->peer_thread},
                   {",\"posted_ns\":", MPELOG_HAS_POSTED, record->posted_ns},
                   {",\"completed_ns\":", MPELOG_HAS_COMPLETED, record->completed_ns},
                   {",\"inside_ns\":", MPELOG_HAS_INSIDE, record->inside_ns},
                   {",\"value\":", MPELOG_HAS_VALUE, record->value},
                   {",\"end_value\":", MPELOG_HAS_END_VALUE, record->end_value}};
    for (size_t index = 0; index < COUNT_OF(numbers); index++)
        if (record->fields & numbers[index].field)
            json_put_number(json, numbers[index].key, numbers[index].number);
    if (record->fields & MPELOG_HAS_TEXT)
        json_put_text(json, ",\"text\":", record->text);
    if (record->fields & MPELOG_HAS_END_TEXT)
        json_put_text(json, ",\"end_text\":", record->end_text);
    if (record->fields & MPELOG_HAS_SITE) {
        char site[DIGITS_ROOM];
        stpcpy(put_site(site, record->site), "\"");
        json_put(json, ",\"site\":\"");
        json_put(json, site);
    }
}

void json_put_flags(struct json_text *json, const char *syntax, uint32_t flags) {
    json_put(json, syntax);
    json_put(json, "[");
    for (uint32_t flag = 1; flag <= MPELOG_FAILED; flag <<= 1) {
        if (!(flags & flag))
            continue;
        json_put(json, flags & (flag - 1) ? ",\"" : "\"");
        json_put(json, mpelog_flag_word(flag));
        json_put(json, "\"");
    }
    json_put(json, "]");
}

void json_put_record(struct json_text *json, const mpelog_record *record) {
    json_put(json, "{\"kind\":\"");
    json_put(json, mpelog_kind_word(record->kind));
    json_put_name(json, "\",\"name\":", record->name);
    json_put(json, ",\"family\":\"");
    json_put(json, mpelog_family_word(mpelog_name_at(json->log, record->name)->family));
    json_put_number(json, "\",\"rank\":", record->rank);
    json_put_number(json, ",\"thread\":", record->thread);
    json_put_number(json, ",\"start_ns\":", record->start_ns);
    json_put_number(json, ",\"end_ns\":", record->end_ns);
    json_put_number(json, ",\"depth\":", record->depth);
    json_put_count(json, ",\"calls\":", record->calls);
    json_put_fields(json, record);
    json_put_flags(json, ",\"flags\":", record->flags);
    json_put(json, "}");
}

void json_text_free(struct json_text *json) {
    for (uint32_t id = 0; json->names && id < mpelog_name_count(json->log); id++)
        bytes_free(&json->names[id]);
    free(json->names);
    json->names = NULL;
    bytes_free(&json->room);
}
