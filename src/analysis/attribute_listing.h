/* Each attribute with all that the log says of it, for `mpelog info`. */
#pragma once

#include "analysis/attributes.h"

struct listed_attribute {
    const mpelog_attribute *row;
    ARRAY_OF(mpelog_attribute) other_values; /* of a global, on the ranks where it differs */
    ARRAY_OF(mpelog_metadata) metadata;      /* as UTF-8, with the last value of each key */
};

struct attribute_listing {
    struct listed_attribute *items; /* by name */
    size_t count;
    struct attributes attributes; /* owns the rows and texts */
};

/* Free it after a failure too. */
bool attribute_listing_read(mpelog_file *log, struct attribute_listing *listing,
                            struct error *error);
void attribute_listing_free(struct attribute_listing *listing);
