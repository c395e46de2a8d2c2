#include "analysis/context/criteria.h"

#include "analysis/log_error.h"
#include "base/text.h"
#include "slog/tables/rows.h"

enum { NAMED_ATTRIBUTES = 12 };

bool criteria_start(struct criteria *criteria, mpelog_file *log, struct error *error) {
    *criteria = (struct criteria){0};
    return attributes_read(log, &criteria->attributes, error);
}

void criteria_free(struct criteria *criteria) {
    attributes_free(&criteria->attributes);
}

/* Without the blanks around it, and kept as long as the criteria. NULL if memory runs out. */
static const char *keep_trimmed(struct criteria *criteria, struct span text) {
    for (; text.size && *text.data == ' '; text.size--)
        text.data++;
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    uint32_t number = text_set_add(&criteria->attributes.texts, text);
    return number == NO_TEXT ? NULL : criteria->attributes.texts.texts.items[number];
}

/* "iteration" stands for "iteration#main" if there is no other such loop. */
static const mpelog_attribute *find_attribute(const struct attributes *attributes,
                                              const char *name) {
    const mpelog_attribute *found = attributes_find(attributes, name);
    if (found)
        return found;
    size_t size = strlen(name), count = 0;
    for (size_t index = 0; index < attributes->rows.count; index++) {
        const mpelog_attribute *row = &attributes->rows.items[index];
        if (strncmp(row->name, name, size) == 0 && row->name[size] == '#') {
            found = row;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

static bool find_key(const struct criteria *criteria, const char *name, struct key *key) {
    const mpelog_attribute *attribute = find_attribute(&criteria->attributes, name);
    if (strcmp(name, "region") == 0)
        *key = (struct key){KEY_REGION, "region", attribute};
    else if (attribute)
        *key = (struct key){KEY_ATTRIBUTE, attribute->name, attribute};
    else if (strcmp(name, "callsite") == 0)
        *key = (struct key){KEY_CALLSITE, "callsite", NULL};
    else if (strcmp(name, "callpath") == 0)
        *key = (struct key){KEY_CALLPATH, "callpath", NULL};
    else
        return false;
    return true;
}

static bool refuse_key(const struct criteria *criteria, const char *name, struct error *error) {
    struct sentence known = {""};
    size_t named = 0;
    for (size_t index = 0; index < criteria->attributes.rows.count; index++) {
        const char *other = criteria->attributes.rows.items[index].name;
        if (strcmp(other, "region") != 0 && named++ < NAMED_ATTRIBUTES)
            sentence_add(&known, ", %.60s", other);
    }
    return fail(error,
                "the log has no attribute '%.100s'; there are region, callsite, callpath%s%s", name,
                known.text, named > NAMED_ATTRIBUTES ? ", and more that 'mpelog info' lists" : "");
}

static bool take_key(struct criteria *criteria, mpelog_file *log, const struct key *key,
                     struct error *error) {
    if (!is_site_key(key))
        return true;
    criteria->uses_sites = true;
    bool has_sites = slog_has_rows(log, MPELOG_TABLE_SITE);
    return log_was_read(log, error) &&
           (has_sites || fail(error, "the log has no call sites; run with MPE_SOURCES=callsite"));
}

static bool add_key(struct criteria *criteria, mpelog_file *log, struct key key,
                    struct error *error) {
    for (size_t index = 0; index < criteria->by_count; index++)
        if (strcmp(criteria->by[index].name, key.name) == 0)
            return true;
    if (criteria->by_count == CRITERIA_MOST_BY)
        return fail(error, "at most %d attributes can be grouped by", CRITERIA_MOST_BY);
    criteria->by[criteria->by_count++] = key;
    return take_key(criteria, log, &key, error);
}

/* A name may hold commas and blanks too. */
bool criteria_add_by(struct criteria *criteria, mpelog_file *log, const char *text,
                     struct error *error) {
    for (struct key key;; text += strcspn(text, ",") + 1) {
        if (find_key(criteria, text, &key))
            return add_key(criteria, log, key, error);
        const char *name = keep_trimmed(criteria, (struct span){text, strcspn(text, ",")});
        if (!name)
            return fail_memory(error);
        if (!find_key(criteria, name, &key))
            return refuse_key(criteria, name, error);
        if (!add_key(criteria, log, key, error) || !strchr(text, ','))
            return !error->failed;
    }
}

/* A name may hold "=" too. Blanks after the "=" are part of the value, unless one is before it. */
bool criteria_add_where(struct criteria *criteria, mpelog_file *log, const char *text,
                        struct error *error) {
    if (criteria->where_count == CRITERIA_MOST_WHERE)
        return fail(error, "at most %d conditions can be given", CRITERIA_MOST_WHERE);
    struct condition *condition = &criteria->where[criteria->where_count];
    const char *first_name = NULL;
    for (const char *sign = strchr(text, '='); sign; sign = strchr(sign + 1, '=')) {
        const char *name = keep_trimmed(criteria, (struct span){text, (size_t)(sign - text)});
        condition->value = sign > text && sign[-1] == ' '
                               ? keep_trimmed(criteria, span_of(sign + 1))
                               : text_set_keep(&criteria->attributes.texts, sign + 1);
        if (!name || !condition->value)
            return fail_memory(error);
        if (find_key(criteria, name, &condition->key)) {
            criteria->where_count++;
            return take_key(criteria, log, &condition->key, error);
        }
        first_name = first_name ? first_name : name;
    }
    return refuse_key(criteria, first_name ? first_name : text, error);
}
