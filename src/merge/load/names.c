#include "merge/load/names.h"

#include "base/hash.h"
#include "merge/load/unify.h"
#include "model/colors.h"
#include "model/limits.h"
#include "slog/tables/table.h"

#include <stdlib.h>

enum { KEY_FAMILY, KEY_HASH };

void names_start(struct names *names, struct error *error) {
    *names = (struct names){.error = error, .index_by_hash = MAP_OF(uint32_t)};
    names_add(names, MPELOG_FAMILY_OTHER, span_of("unknown"), NO_BLOB);
}

static char *copy_text(struct names *names, struct span text) {
    char *copy =
        allocated(strndup(text.data, text.size < LIMIT_TEXT_SIZE ? text.size : LIMIT_TEXT_SIZE),
                  names->error);
    return copy;
}

static uint32_t add_new(struct names *names, uint32_t family, struct span text, uint64_t hash) {
    if (names->list.count >= LIMIT_NAMES) {
        fail(names->error, "the run has more than %d different names", LIMIT_NAMES);
        return NAME_UNKNOWN;
    }
    struct name name = {.family = family, .text = copy_text(names, text)};
    uint32_t *index = NULL;
    if (name.text && ARRAY_RESERVE(names->list, names->list.count + 1))
        index = map_insert(&names->index_by_hash, hash);
    if (!index) {
        free(name.text);
        fail_memory(names->error);
        return NAME_UNKNOWN;
    }
    *index = (uint32_t)names->list.count;
    names->list.items[names->list.count++] = name;
    return *index;
}

uint32_t names_add(struct names *names, uint32_t family, struct span text, struct span color) {
    if (family > MPELOG_FAMILY_OPENMP)
        family = MPELOG_FAMILY_OTHER;
    uint64_t hash = hash_span(family, text);
    const uint32_t *known = map_find(&names->index_by_hash, hash);
    uint32_t index = known ? *known : add_new(names, family, text, hash);
    if (color.size > 0 && index != NAME_UNKNOWN) {
        free(names->list.items[index].color);
        names->list.items[index].color = copy_text(names, color);
    }
    return index;
}

static void list_used(const struct names *names, int worker, struct items *used) {
    struct bytes room = {0};
    size_t position = 0;
    uint64_t hash;
    for (const uint32_t *index; (index = map_next(&names->index_by_hash, &position, &hash));) {
        const struct name *name = &names->list.items[*index];
        if (!name->is_used)
            continue;
        struct text_pair texts = {name->text,
                                  name->color ? name->color : family_color(name->family)};
        /* A rank that asked for a source wins over those that have it by default. */
        int64_t words[UNIFY_WORDS] = {[KEY_FAMILY] = name->family,
                                      [KEY_HASH] = (int64_t)hash,
                                      [UNIFY_PRIORITY] = (int64_t)name->is_default << 32 | worker,
                                      [UNIFY_DETAIL] = name->is_default};
        items_put(used, words, blob_of_texts(texts, &room, names->error));
    }
    bytes_free(&room);
}

void names_number(struct names *names, struct worker *worker, struct slog_sink sink) {
    struct items used = items_empty(&worker->scratch, UNIFY_WORDS);
    list_used(names, worker->index, &used);
    unify_numbers(worker, &used);
    struct slog_table *table =
        worker->index == 0 ? slog_table_new(MPELOG_TABLE_NAME, sink, &worker->error) : NULL;
    struct item_reader reader = items_drain(&used);
    for (const struct item *item; (item = items_next(&reader));) {
        uint32_t id = (uint32_t)item->words[UNIFY_NUMBER];
        const uint32_t *index = map_find(&names->index_by_hash, (uint64_t)item->words[KEY_HASH]);
        if (index)
            names->list.items[*index].id = id;
        struct text_pair texts = texts_of_blob(item->blob);
        if (id >= LIMIT_NAMES)
            fail(names->error, "the run has more than %d different names", LIMIT_NAMES);
        else if (table)
            slog_table_add(table, &(mpelog_name){id, (uint32_t)item->words[KEY_FAMILY], texts.first,
                                                 texts.second, item->words[UNIFY_DETAIL] != 0});
    }
    items_close(&reader);
    slog_table_finish(table);
}

void names_free(struct names *names) {
    for (size_t index = 0; index < names->list.count; index++) {
        free(names->list.items[index].text);
        free(names->list.items[index].color);
    }
    free(names->list.items);
    map_free(&names->index_by_hash);
}
