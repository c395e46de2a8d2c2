/* The values of annotations, and how the log holds them. */
#pragma once

#include "api/caliper/exports.h"
#include "base/bytes.h"

/* Such as "int"; NULL for a number that is no type. */
const char *type_word(cali_attr_type type);
/* Whether it only points to its content. */
bool value_is_borrowed(cali_variant_t value);
/* True for an integer or boolean that a record's `value` can hold. */
bool value_as_number(cali_variant_t value, int64_t *number);
/* The text is the value's own, or lies in `room`. It is cut at the limit of texts. */
struct span value_as_text(cali_variant_t value, struct bytes *room);
