/* What --by and --where ask of a log. */
#ifndef ANALYSIS_CONTEXT_QUESTION_H
#define ANALYSIS_CONTEXT_QUESTION_H

#include "analysis/attributes.h"

enum { QUESTION_MOST_BY = 8, QUESTION_MOST_WHERE = 24 };

enum key_kind { KEY_ATTRIBUTE, KEY_REGION, KEY_CALLSITE, KEY_CALLPATH };

struct key {
    enum key_kind kind;
    const char *name;
    const mpelog_attribute *attribute; /* may be NULL, unless the kind is KEY_ATTRIBUTE */
};

struct question {
    struct attributes attributes;
    size_t by_count, where_count;
    struct key by[QUESTION_MOST_BY];
    struct condition {
        struct key key;
        const char *value;
    } where[QUESTION_MOST_WHERE]; /* all must hold */
    bool is_about_sites;          /* and so leaves out the records that have none */
};

/* Starts a question that selects everything as one group. Free it after a failure too. */
bool question_start(struct question *question, mpelog_file *log, struct error *error);
/* Both fail if the log has no such attribute. `key` may be a list with commas, and `condition`
 * is "KEY=VALUE". */
bool question_add_by(struct question *question, mpelog_file *log, const char *key,
                     struct error *error);
bool question_add_where(struct question *question, mpelog_file *log, const char *condition,
                        struct error *error);
void question_free(struct question *question);

static inline bool asks_anything(const struct question *question) {
    return question->by_count || question->where_count;
}

static inline bool is_site_key(const struct key *key) {
    return key->kind == KEY_CALLSITE || key->kind == KEY_CALLPATH;
}

#endif
