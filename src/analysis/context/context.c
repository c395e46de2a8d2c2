#include "analysis/context/context.h"

#include <stdio.h>
#include <stdlib.h>

static bool is_key_of(const struct key *key, const mpelog_attribute *attribute) {
    return attribute ? key->attribute == attribute : key->kind == KEY_REGION;
}

struct key_bits keys_of(const struct question *question, const mpelog_attribute *attribute) {
    struct key_bits bits = {0};
    for (size_t index = 0; index < question->by_count; index++)
        bits.by |= (uint32_t)is_key_of(&question->by[index], attribute) << index;
    for (size_t index = 0; index < question->where_count; index++)
        bits.where |= (uint32_t)is_key_of(&question->where[index].key, attribute) << index;
    return bits;
}

uint32_t conditions_met(struct judge *judge, uint32_t where, const char *value) {
    uint32_t met = 0;
    for (; where; where &= where - 1) {
        const struct condition *condition = &judge->question->where[__builtin_ctz(where)];
        const struct key *key = &condition->key;
        if (attribute_value_matches(key->kind == KEY_ATTRIBUTE ? key->attribute->type : "string",
                                    value, condition->value))
            met |= where & -where;
    }
    judge->ever_met |= met;
    return met;
}

static void add_value(struct judge *judge, struct context *context,
                      const mpelog_attribute *attribute, const char *value) {
    struct key_bits keys = keys_of(judge->question, attribute);
    context_add(context, keys.by, conditions_met(judge, keys.where, value), value);
}

void judge_start(struct judge *judge) {
    judge->met_by_site = MAP_OF(uint32_t);
}

struct context context_of_globals(struct judge *judge, int32_t rank) {
    const struct question *question = judge->question;
    struct context context = {0};
    for (size_t index = 0; index < question->by_count + question->where_count; index++) {
        const mpelog_attribute *row =
            index < question->by_count ? question->by[index].attribute
                                       : question->where[index - question->by_count].key.attribute;
        const char *value = row && row->properties & ATTRIBUTE_GLOBAL
                                ? global_value(&question->attributes, row, rank)
                                : "";
        if (*value)
            add_value(judge, &context, row, value);
    }
    return context;
}

void judge_free(struct judge *judge) {
    map_free(&judge->met_by_site);
    bytes_free(&judge->pairs);
    bytes_free(&judge->path);
}

void context_add_snapshot(struct judge *judge, struct context *context, const char *text) {
    snapshot_pairs(text, &judge->pairs);
    if (judge->pairs.failed) {
        fail_memory(judge->error);
        return;
    }
    struct span pairs = bytes_as_span(&judge->pairs);
    for (const char *key = pairs.data, *value; key < pairs.data + pairs.size;
         key = value + strlen(value) + 1) {
        value = key + strlen(key) + 1;
        const mpelog_attribute *attribute = attributes_find(&judge->question->attributes, key);
        if (attribute)
            add_value(judge, context, attribute, value);
    }
}

/* A frame answers to its label, its function with or without parameters, its file, and FILE:LINE.
 * A file may be given by any end of its path. */
static uint32_t met_by_frame(struct judge *judge, uint32_t where,
                             const struct source_frame *frame) {
    char *bare = strndup(frame->function, strcspn(frame->function, "(")), *line;
    if (!bare || asprintf(&line, "%s:%u", frame->file, frame->line) < 0) {
        free(bare);
        return fail_memory(judge->error);
    }
    uint32_t met = conditions_met(judge, where, frame->label);
    if (*frame->function)
        met |= conditions_met(judge, where, frame->function) | conditions_met(judge, where, bare);
    for (size_t at = 0; frame->line && frame->file[at]; at++)
        if (at == 0 || frame->file[at - 1] == '/')
            met |= conditions_met(judge, where, frame->file + at) |
                   conditions_met(judge, where, line + at);
    free(bare);
    free(line);
    return met;
}

/* As with other attributes, a condition holds if it does for any enclosing value: any caller. */
static uint32_t met_by_site(struct judge *judge, uint64_t site) {
    uint32_t where = 0, met = 0;
    for (size_t index = 0; index < judge->question->where_count; index++)
        where |= (uint32_t)is_site_key(&judge->question->where[index].key) << index;
    const uint32_t *known = map_find(&judge->met_by_site, site);
    if (!where || known)
        return known ? *known : 0;
    const struct source_place *place = symbols_place(judge->symbols, site);
    for (; place && !known; place = symbols_place(judge->symbols, place->site.caller)) {
        for (size_t index = 0; index < place->frame_count; index++)
            met |= met_by_frame(judge, where, &place->frames[index]);
        known = map_find(&judge->met_by_site, place->site.caller);
    }
    met |= known ? *known : 0;
    uint32_t *kept = map_insert(&judge->met_by_site, site);
    return kept ? *kept = met : fail_memory(judge->error);
}

/* The call first, and then its callers. */
static const char *path_of(struct judge *judge, uint64_t site) {
    struct bytes *path = &judge->path;
    path->size = 0;
    for (const struct source_place *place; (place = symbols_place(judge->symbols, site));
         site = place->site.caller) {
        for (size_t index = 0; index < place->frame_count; index++) {
            bytes_append(path, " < ", path->size ? 3 : 0);
            bytes_append(path, place->frames[index].label, strlen(place->frames[index].label));
        }
    }
    bytes_append(path, "", 1);
    if (path->failed)
        fail_memory(judge->error);
    return path->failed ? "" : (const char *)path->data;
}

uint32_t group_in(struct judge *judge, struct context context, uint64_t site) {
    const struct question *question = judge->question;
    if (question->is_about_sites && !symbols_place(judge->symbols, site))
        return NO_GROUP;
    if (question->is_about_sites)
        context.met |= met_by_site(judge, site);
    if (context.met != (1U << question->where_count) - 1)
        return NO_GROUP;
    for (size_t index = 0; index < question->by_count; index++)
        if (question->by[index].kind == KEY_CALLSITE)
            context.values[index] = symbols_label(judge->symbols, site);
        else if (question->by[index].kind == KEY_CALLPATH)
            context.values[index] = path_of(judge, site);
    uint32_t group = groups_number(judge->groups, context.values, question->by_count);
    if (group == NO_GROUP)
        fail_memory(judge->error);
    return group;
}
