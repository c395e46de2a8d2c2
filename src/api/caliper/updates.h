/* Begin, set and end of any attribute. Each takes NULL for one that could not be found or made. */
#pragma once

#include "api/caliper/attributes.h"

enum update { UPDATE_BEGIN, UPDATE_SET };

cali_err attribute_update(struct attribute *attribute, enum update update, cali_variant_t value);
/* `expected` may be NULL. If it is not the innermost value, that ends all the same. */
cali_err attribute_end(struct attribute *attribute, const char *expected);
cali_variant_t attribute_value(struct attribute *attribute);
