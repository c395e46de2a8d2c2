/* Writes one JSON object to standard output piece by piece, so that its lists may be any length. */
#ifndef MPELOG_CLI_JSON_H
#define MPELOG_CLI_JSON_H

#include "base/varint.h"
#include "mpelog.h"

#include <jansson.h>
#include <stdbool.h>

/* Starts as zeros. */
struct document {
    bool has_members, has_items;
};

/* Every function here takes over the value that it is given. */
void document_member(struct document *document, const char *key, json_t *value);
void document_begin_list(struct document *document, const char *key);
void document_item(struct document *document, json_t *value);
/* An item that is JSON already. */
void document_written_item(struct document *document, struct span item);
void document_end_list(struct document *document);
/* After a failure to read, leave this out, so that a part is not taken for the whole. */
void document_end(struct document *document);

/* These end the tool if memory runs out. */
void object_set(json_t *object, const char *key, json_t *value);
/* For a key that is the user's text. */
void object_set_under_text(json_t *object, const char *key, json_t *value);
void list_add(json_t *list, json_t *value);
json_t *value_of_text(const char *text);
json_t *value_of_count(uint64_t count);
/* An object with the fields of the table's struct. */
json_t *value_of_row(enum mpelog_table table, const void *row);

#endif
