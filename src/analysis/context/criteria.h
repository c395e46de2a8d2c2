/* The keys to group by and the conditions to meet, as --by and --where give them. */
#pragma once

#include "analysis/attributes.h"

enum { CRITERIA_MOST_BY = 8, CRITERIA_MOST_WHERE = 24 };

enum key_kind { KEY_ATTRIBUTE, KEY_REGION, KEY_CALLSITE, KEY_CALLPATH };

struct key {
    enum key_kind kind;
    const char *name;
    const mpelog_attribute *attribute; /* may be NULL, unless the kind is KEY_ATTRIBUTE */
};

struct criteria {
    struct attributes attributes;
    size_t by_count, where_count;
    struct key by[CRITERIA_MOST_BY];
    struct condition {
        struct key key;
        const char *value;
    } where[CRITERIA_MOST_WHERE]; /* all must hold */
    bool uses_sites;              /* and so leaves out the records that have none */
};

/* Starts criteria that select everything as one group. Free them after a failure too. */
bool criteria_start(struct criteria *criteria, mpelog_file *log, struct error *error);
/* Both fail if the log has no such attribute. `key` may be a list with commas, and `condition`
 * is "KEY=VALUE". */
bool criteria_add_by(struct criteria *criteria, mpelog_file *log, const char *key,
                     struct error *error);
bool criteria_add_where(struct criteria *criteria, mpelog_file *log, const char *condition,
                        struct error *error);
void criteria_free(struct criteria *criteria);

static inline bool has_criteria(const struct criteria *criteria) {
    return criteria->by_count || criteria->where_count;
}

static inline bool is_site_key(const struct key *key) {
    return key->kind == KEY_CALLSITE || key->kind == KEY_CALLPATH;
}
