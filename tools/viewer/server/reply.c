#include "reply.h"

#include "base/array.h"
#include "base/digits.h"

#include <stdio.h>

static bool is_exact_as_double(int64_t number) {
    return number < INT64_C(1) << 53 && number > -(INT64_C(1) << 53);
}

void reply_number(struct json_text *json, const char *syntax, int64_t number) {
    if (is_exact_as_double(number)) {
        json_put_number(json, syntax, number);
        return;
    }
    json_put(json, syntax);
    json_put_number(json, "\"", number);
    json_put(json, "\"");
}

void reply_text(struct json_text *json, const char *syntax, const char *text) {
    char cut[REPLY_LONGEST_TEXT + sizeof "…"];
    int size = (int)strnlen(text, REPLY_LONGEST_TEXT);
    if (text[size]) {
        while (size > REPLY_LONGEST_TEXT - 3 && (text[size] & 0xc0) == 0x80)
            size--;
        snprintf(cut, sizeof cut, "%.*s…", size, text);
        text = cut;
    }
    json_put_text(json, syntax, text);
}

void reply_site(struct json_text *json, const char *syntax, uint64_t site) {
    char digits[DIGITS_ROOM] = "\"";
    stpcpy(put_site(digits + 1, site), "\"");
    json_put(json, syntax);
    json_put(json, digits);
}

void reply_comma(struct json_text *json) {
    const struct bytes *out = json->out;
    if (out->size && out->data[out->size - 1] != '[' && out->data[out->size - 1] != '{')
        json_put(json, ",");
}

void reply_value(struct json_text *json, json_t *value, size_t most_items) {
    if (json_is_object(value)) {
        json_put(json, "{");
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
            reply_comma(json);
            reply_text(json, "", json_object_iter_key(at));
            json_put(json, ":");
            reply_value(json, json_incref(json_object_iter_value(at)), most_items);
        }
        json_put(json, "}");
    } else if (json_is_array(value)) {
        json_put(json, "[");
        for (size_t index = 0; index < json_array_size(value) && index < most_items; index++) {
            reply_comma(json);
            reply_value(json, json_incref(json_array_get(value, index)), most_items);
        }
        json_put(json, "]");
    } else if (json_is_integer(value)) {
        reply_number(json, "", json_integer_value(value));
    } else if (json_is_string(value)) {
        reply_text(json, "", json_string_value(value));
    } else {
        json_put_value(json->out, json_incref(value));
    }
    json_decref(value);
}

void reply_record(struct json_text *json, const char *syntax, const mpelog_record *record) {
    const int64_t fixed[] = {
        record->name,          record->rank,   record->thread,   record->depth,
        record->flags,         record->fields, record->start_ns, record->end_ns - record->start_ns,
        (int64_t)record->calls};
    /* In the order of enum mpelog_field. */
    const int64_t optional[] = {record->peer,         record->tag,         record->comm,
                                record->bytes,        record->peer_thread, record->posted_ns,
                                record->completed_ns, record->inside_ns,   record->value,
                                record->end_value};
    json_put(json, syntax);
    json_put_number(json, "[", record->kind);
    for (size_t index = 0; index < COUNT_OF(fixed); index++)
        reply_number(json, ",", fixed[index]);
    for (size_t index = 0; index < COUNT_OF(optional); index++)
        if (record->fields >> index & 1)
            reply_number(json, ",", optional[index]);
    if (record->fields & MPELOG_HAS_TEXT)
        reply_text(json, ",", record->text);
    if (record->fields & MPELOG_HAS_END_TEXT)
        reply_text(json, ",", record->end_text);
    if (record->fields & MPELOG_HAS_SITE)
        reply_site(json, ",", record->site);
    json_put(json, "]");
}
