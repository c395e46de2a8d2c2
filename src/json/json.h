/* The JSON writer. Values come in one call at a time, and printable ASCII goes out into a buffer.
 * No tree is built, so a list may have any length. The writer puts the commas and brackets:
 *
 *     json_begin_object(json, NULL);
 *     json_add_int(json, "rank", 3);
 *     json_begin_array(json, "peers");
 *     json_add_int(json, NULL, 5);
 *     json_end(json);
 *     json_end(json);                  gives {"rank":3,"peers":[5]}
 *
 * A `key` is a constant that needs no escapes, or NULL for a value that is not in an object. If
 * memory runs out, the buffer is marked as failed. records.h adds a log's records. */
#pragma once

#include "base/bytes.h"
#include "base/digits.h"

#include <stdio.h>

enum { JSON_MOST_DEPTH = 16, JSON_LONGEST_PAGE_TEXT = 1000 };

#define JSON_ALWAYS_INLINE __attribute__((always_inline)) static inline

enum json_style {
    JSON_STYLE_COMPACT,  /* no spaces */
    JSON_STYLE_DOCUMENT, /* of --json: spaces, and a line for each member of the outermost object */
    JSON_STYLE_PAGE /* for the viewer: no spaces or lines; see also json_add_int and json_add_text
                     */
};

/* An object or array that is open. */
struct json_level {
    size_t count;    /* of its values so far */
    size_t cut_size; /* of the buffer before the first item past most_items, or 0 */
    bool is_array, has_lines;
    bool is_plain; /* nothing but a comma parts its values */
};

/* Set any of the first four fields, and leave the rest as zeros. */
struct json {
    struct bytes *out;
    enum json_style style;
    FILE *stream;          /* if set, each line moves from the buffer to here */
    size_t most_items;     /* if set, arrays keep only so many; not with a stream */
    uint64_t mended_texts; /* how many were not UTF-8 */
    bool has_key;          /* json_add_key has begun the next value */
    int depth;
    struct json_level levels[JSON_MOST_DEPTH];
};

void json_begin_object(struct json *json, const char *key);
void json_begin_array(struct json *json, const char *key);
/* An array with a line for each item. */
void json_begin_lines(struct json *json, const char *key);
/* Ends the innermost object or array. */
void json_end(struct json *json);
/* A key that is any text. The value follows, with NULL for its key. */
void json_add_key(struct json *json, const char *text);

/* The page gets a string from 2^53 on, where JavaScript's numbers stop being exact. */
JSON_ALWAYS_INLINE void json_add_int(struct json *json, const char *key, int64_t number);
/* Always a number. A document has a real from 2^63 on, which many parsers refuse as an integer. */
void json_add_count(struct json *json, const char *key, uint64_t count);
/* Has 15 digits, and is null for NAN or an infinity. */
void json_add_real(struct json *json, const char *key, double number);
/* 1500 as 1.500, exactly. */
void json_add_thousandths(struct json *json, const char *key, uint64_t count);
void json_add_bool(struct json *json, const char *key, bool is_true);
void json_add_null(struct json *json, const char *key);
void json_add_int_or_null(struct json *json, const char *key, bool is_known, int64_t number);
/* Any bytes, with U+FFFD for those that are not UTF-8; null for NULL. The page gets at most
 * JSON_LONGEST_PAGE_TEXT bytes and "…". */
void json_add_text(struct json *json, const char *key, const char *text);
/* Quicker, for a constant that needs no escapes. */
JSON_ALWAYS_INLINE void json_add_word(struct json *json, const char *key, const char *word);
/* A value that is JSON already. */
void json_add_raw(struct json *json, const char *key, struct span value);

/* Moves what the buffer holds to the stream. */
void json_flush(struct json *json);

/* The rest is internal. It is inlined so that a constant key costs an export only a few stores. */

enum { JSON_SYNTAX_ROOM = 64 }; /* for a comma, an indented line, a key's quotes and a colon */

char *json_begin_any_value(struct json *json, struct span key, size_t size);
void json_put_int(struct json *json, char *at, int64_t number);

JSON_ALWAYS_INLINE char *json_put_key(char *at, struct span key) {
    *at++ = '"';
    at = mempcpy(at, key.data, key.size);
    *at++ = '"';
    *at++ = ':';
    return at;
}

/* Puts what stands before a value. Returns where the value goes, with room for `size` bytes, or
 * NULL if memory has run out. */
JSON_ALWAYS_INLINE char *json_begin_value(struct json *json, const char *key, size_t size) {
    struct span name = {key, key ? strlen(key) : 0};
    struct json_level *level = &json->levels[json->depth];
    const struct bytes *out = json->out;
    if (!level->is_plain || out->capacity - out->size < JSON_SYNTAX_ROOM + name.size + size)
        return json_begin_any_value(json, name, size);
    char *at = (char *)out->data + out->size;
    if (level->count++)
        *at++ = ',';
    return key ? json_put_key(at, name) : at;
}

JSON_ALWAYS_INLINE void json_add_int(struct json *json, const char *key, int64_t number) {
    json_put_int(json, json_begin_value(json, key, DIGITS_ROOM), number);
}

JSON_ALWAYS_INLINE void json_add_word(struct json *json, const char *key, const char *word) {
    size_t size = strlen(word);
    char *at = json_begin_value(json, key, size + 2);
    if (!at)
        return;
    *at = '"';
    at = mempcpy(at + 1, word, size);
    *at = '"';
    json->out->size = (size_t)(at + 1 - (char *)json->out->data);
}
