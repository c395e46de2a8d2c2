/* Caliper's annotations: cali_* calls come in, and states and events go to the recorder.
 *
 * An attribute is a named variable with a stack of values, and each value is logged as a state
 * while it is on the stack. This file has the attributes and the names of regions, which all
 * threads share and which last for ever. thread_stacks.h has each thread's stacks, and updates.h
 * pushes and pops them. regions.h is a quicker way for the commonest attribute. calls.c and pairs.c
 * map the public forms onto these, and control.h starts a log if there is none yet. */
#pragma once

#include "api/caliper/values.h"

#include <stdatomic.h>

enum { MOST_ATTRIBUTES = 1 << 14, MOST_REGION_NAMES = 1 << 18, REGION_ATTRIBUTE = 0 };

struct label {
    uint64_t identity;
    _Atomic uint64_t defined_in; /* the number of the run that knows it */
    const char *text;
};

struct attribute {
    struct label label;
    cali_id_t id;
    cali_attr_type type;
    int properties;
    /* Under the lock of attributes.c. */
    struct bytes metadata;     /* a span for each key and each value */
    struct bytes global_value; /* as text */
};

struct pairs {
    size_t count;
    const cali_id_t *keys;
    const void *values;  /* variants; or with `is_old`, pointers to what each key's type says */
    const size_t *sizes; /* may be NULL */
    bool is_old;
};

/* Each returns NULL if there is none. */
struct attribute *attribute_at(cali_id_t id);
struct attribute *attribute_find(const char *name);
/* Returns the one that has this name, if there is one. `metadata` may be NULL. */
struct attribute *attribute_create(const char *name, cali_attr_type type, int properties,
                                   const struct pairs *metadata);
/* Tells the active run of it, unless that has been done. */
void attribute_define(struct attribute *attribute);
void attribute_set_global(struct attribute *attribute, struct span value);

/* Past the limit, new names share one label. */
struct label *region_label(const char *name);
void region_define(struct label *region);

/* Returns the attribute of a pair; NULL, which is counted, if the pair is unusable. */
struct attribute *pair_at(const struct pairs *pairs, size_t index, cali_variant_t *value);
