/* Appends JSON piece by piece, as there are too many records to build a tree for each. It is all
 * printable ASCII. If memory runs out, the bytes that it goes to are marked as failed. */
#ifndef JSON_JSON_TEXT_H
#define JSON_JSON_TEXT_H

#include "base/bytes.h"
#include "mpelog.h"

#include <jansson.h>

/* Starts with `log` and `out` alone. */
struct json_text {
    const mpelog_file *log;
    struct bytes *out;
    struct bytes *names; /* each as a JSON string, once it has been met */
    struct bytes room;
    uint64_t mended_texts; /* those that were not UTF-8, with a name counted once */
};

/* Takes over the value, which may be the NULL of a failure. */
void json_put_value(struct bytes *out, json_t *value);

static inline void json_put(struct json_text *json, const char *syntax) {
    bytes_append(json->out, syntax, strlen(syntax));
}

/* These put `syntax` first, such as a comma and a key. */
void json_put_number(struct json_text *json, const char *syntax, int64_t number);
void json_put_count(struct json_text *json, const char *syntax, uint64_t count);
void json_put_text(struct json_text *json, const char *syntax, const char *text);
void json_put_name(struct json_text *json, const char *syntax, uint32_t name);

/* The members for the record's optional fields, each after a comma. */
void json_put_fields(struct json_text *json, const mpelog_record *record);
void json_put_flags(struct json_text *json, const char *syntax, uint32_t flags);
/* An object whose keys are the CSV columns that apply. */
void json_put_record(struct json_text *json, const mpelog_record *record);

void json_text_free(struct json_text *json);

#endif
