#include "merge/load/descriptions.h"

#include "clog/event_text.h"
#include "merge/load/unify.h"
#include "mpelog.h"

#include <stdio.h>

/* A pair is two numbers that were handed out together: a state, unless they are described. A
 * format is shared on its own, since ranks that give a name often leave it out. Its text is kept
 * as a name that no record uses. */
enum description_kind { DESCRIBES_STATE, DESCRIBES_EVENT, DESCRIBES_PAIR, DESCRIBES_FORMAT };
enum { KEY_NUMBER, KEY_KIND };

struct description {
    enum description_kind kind;
    int32_t number, end_number;
    uint32_t name;
};

struct map descriptions_empty(void) {
    return MAP_OF(struct description);
}

static uint64_t key_of(enum description_kind kind, int32_t number) {
    return (uint64_t)kind << 32 | (uint32_t)number;
}

static void keep(struct map *descriptions, struct names *names, struct description description) {
    struct description *kept = allocated(
        map_insert(descriptions, key_of(description.kind, description.number)), names->error);
    if (kept)
        *kept = description;
}

static uint32_t name_by_number(struct names *names, const char *noun, int32_t number,
                               struct span color) {
    char text[32];
    snprintf(text, sizeof text, "%s %d", noun, number);
    return names_add(names, MPELOG_FAMILY_USER, span_of(text), color);
}

void descriptions_add(struct map *descriptions, struct names *names,
                      const struct clog_definition *definition) {
    struct span name = definition->texts[DESCRIPTION_NAME];
    struct span color = definition->texts[DESCRIPTION_COLOR];
    struct description description = {
        .kind = definition->type == CLOG_DEFINE_EVENT ? DESCRIBES_EVENT
                : name.size > 0                       ? DESCRIBES_STATE
                                                      : DESCRIBES_PAIR,
        .number = (int32_t)definition->numbers[DESCRIPTION_NUMBER],
        .end_number = (int32_t)definition->numbers[DESCRIPTION_END_NUMBER]};
    description.name = name.size > 0 ? names_add(names, MPELOG_FAMILY_USER, name, color)
                                     : name_by_number(names, "state", description.number, color);
    keep(descriptions, names, description);
    struct span format = definition->texts[DESCRIPTION_FORMAT];
    if (format.size > 0)
        keep(descriptions, names,
             (struct description){.kind = DESCRIBES_FORMAT,
                                  .number = description.number,
                                  .name = names_add(names, MPELOG_FAMILY_USER, format, NO_BLOB)});
}

void descriptions_offer(const struct map *own, int32_t rank, const struct names *names,
                        struct items *offers) {
    struct bytes room = {0};
    size_t position = 0;
    for (const struct description *description;
         !names->error->failed && (description = map_next(own, &position, NULL));) {
        const struct name *name = &names->list.items[description->name];
        int64_t words[UNIFY_WORDS] = {[KEY_NUMBER] = description->number,
                                      [KEY_KIND] = description->kind,
                                      [UNIFY_PRIORITY] = rank,
                                      [UNIFY_DETAIL] = description->end_number};
        struct text_pair texts = {name->text, name->color ? name->color : ""};
        items_put(offers, words, blob_of_texts(texts, &room, names->error));
    }
    bytes_free(&room);
}

void descriptions_share(struct worker *worker, struct items *offers, struct names *names,
                        struct map *shared) {
    unify_everywhere(worker, offers);
    struct item_reader reader = items_drain(offers);
    for (const struct item *item; (item = items_next(&reader));) {
        struct text_pair texts = texts_of_blob(item->blob);
        uint32_t name =
            names_add(names, MPELOG_FAMILY_USER, span_of(texts.first), span_of(texts.second));
        keep(shared, names,
             (struct description){(enum description_kind)item->words[KEY_KIND],
                                  (int32_t)item->words[KEY_NUMBER],
                                  (int32_t)item->words[UNIFY_DETAIL], name});
    }
    items_close(&reader);
}

static struct event_type *add_type(struct map *event_types, int32_t number, struct names *names) {
    struct event_type *type = allocated(map_insert(event_types, (uint32_t)number), names->error);
    return type;
}

static void apply_state(struct map *event_types, const struct description *state,
                        struct names *names) {
    struct event_type *start = add_type(event_types, state->number, names);
    if (!start || start->starts_state || start->is_event)
        return;
    start->starts_state = true;
    start->end_number = state->end_number;
    start->name = state->name;
    struct event_type *end = add_type(event_types, state->end_number, names);
    if (end && !end->is_event) {
        end->ends_state = true;
        end->ended_name = state->name;
        end->ended_number = state->number;
    }
}

/* What is applied first stays. */
static void apply(struct map *event_types, const struct map *descriptions,
                  enum description_kind kind, struct names *names) {
    FOR_EACH_VALUE(const struct description, each, descriptions) {
        bool is_taken = map_find(event_types, (uint32_t)each->number);
        if (each->kind != kind)
            continue;
        if (kind == DESCRIBES_STATE || (kind == DESCRIBES_PAIR && !is_taken &&
                                        !map_find(event_types, (uint32_t)each->end_number))) {
            apply_state(event_types, each, names);
        } else if (kind == DESCRIBES_EVENT && !is_taken) {
            struct event_type *type = add_type(event_types, each->number, names);
            if (type)
                *type = (struct event_type){.is_event = true, .name = each->name};
        }
    }
}

static uint32_t format_of(int32_t number, const struct map *own, const struct map *shared) {
    const struct description *format = map_find(own, key_of(DESCRIBES_FORMAT, number));
    if (!format)
        format = map_find(shared, key_of(DESCRIBES_FORMAT, number));
    return format ? format->name : NAME_UNKNOWN;
}

static void apply_formats(struct map *event_types, const struct map *own,
                          const struct map *shared) {
    size_t position = 0;
    uint64_t number;
    for (struct event_type *type; (type = map_next(event_types, &position, &number));) {
        if (type->ends_state)
            type->ended_format = format_of(type->ended_number, own, shared);
        type->format = type->starts_state || type->is_event
                           ? format_of((int32_t)number, own, shared)
                           : type->ended_format;
    }
}

void event_types_resolve(struct map *event_types, const struct map *own, const struct map *shared,
                         struct names *names) {
    map_free(event_types);
    apply(event_types, own, DESCRIBES_STATE, names);
    apply(event_types, own, DESCRIBES_EVENT, names);
    apply(event_types, shared, DESCRIBES_STATE, names);
    apply(event_types, shared, DESCRIBES_EVENT, names);
    apply(event_types, shared, DESCRIBES_PAIR, names);
    apply_formats(event_types, own, shared);
}

const struct event_type *event_type_of(struct map *event_types, int32_t number,
                                       struct names *names) {
    struct event_type *type = map_find(event_types, (uint32_t)number);
    if (type || names->error->failed)
        return type;
    type = add_type(event_types, number, names);
    if (type)
        *type = (struct event_type){.is_event = true,
                                    .name = name_by_number(names, "event", number, NO_BLOB)};
    return type;
}

const char *formatted_text(struct bytes *room, struct span logged, uint32_t format,
                           struct names *names) {
    const char *text =
        event_text(room, logged, format == NAME_UNKNOWN ? "" : names->list.items[format].text);
    if (!text)
        fail_memory(names->error);
    return text ? text : "";
}
