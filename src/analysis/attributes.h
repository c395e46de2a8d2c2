/* The attributes of a log's annotations, and how their values are written in its records. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/text_set.h"
#include "model/record.h"

/* The attribute table, and a row with no type for any other attribute that has states. */
struct attributes {
    ARRAY_OF(mpelog_attribute) rows;     /* by name */
    ARRAY_OF(mpelog_attribute) own_rows; /* of ranks whose global is another; by name and rank */
    struct text_set texts;
};

/* Free them after a failure too. */
bool attributes_read(mpelog_file *log, struct attributes *attributes, struct error *error);
/* NULL if there is none. */
const mpelog_attribute *attributes_find(const struct attributes *attributes, const char *name);
/* The value of a global on one rank, or "". */
const char *global_value(const struct attributes *attributes, const mpelog_attribute *global,
                         int32_t rank);
void attributes_free(struct attributes *attributes);

static inline bool has_process_scope(const mpelog_attribute *attribute) {
    return (attribute->properties & ATTRIBUTE_SCOPE_MASK) == ATTRIBUTE_SCOPE_PROCESS ||
           attribute->properties & ATTRIBUTE_GLOBAL;
}

enum { VALUE_ROOM = 24 };

/* The value that a state of the attribute holds: its text, or its number written in `room`. */
const char *attribute_value(const mpelog_attribute *attribute, const mpelog_record *state,
                            char room[VALUE_ROOM]);
/* Whether the value is, or matches the shell pattern, or is the same number or truth. */
bool attribute_value_matches(const char *type, const char *value, const char *wanted);

#define SNAPSHOT_NAME "snapshot"

/* Writes the keys and values of a snapshot's text to `pairs`, each one terminated. */
void snapshot_pairs(const char *text, struct bytes *pairs);
