#include "analysis/attribute_listing.h"

#include "analysis/log_error.h"
#include "base/text.h"

#include <stdlib.h>

static struct listed_attribute *find(const struct attribute_listing *listing, const char *name) {
    const mpelog_attribute *row = attributes_find(&listing->attributes, name);
    return row ? &listing->items[row - listing->attributes.rows.items] : NULL;
}

static uint32_t keep_as_utf8(struct text_set *texts, const char *text) {
    struct bytes room = {0};
    const char *valid = text_as_utf8(&room, text);
    uint32_t number = room.failed ? NO_TEXT : text_set_add(texts, span_of(valid));
    bytes_free(&room);
    return number;
}

/* `places` has the place of each attribute's key in its metadata, from 1. False without memory. */
static bool add_metadata(struct attribute_listing *listing, struct map *places,
                         const mpelog_metadata *pair) {
    struct listed_attribute *item = find(listing, pair->attribute);
    if (!item)
        return true;
    struct text_set *texts = &listing->attributes.texts;
    uint32_t key = keep_as_utf8(texts, pair->key), value = keep_as_utf8(texts, pair->value);
    size_t *place = map_insert(places, (uint64_t)(item - listing->items) << 32 | key);
    if (key == NO_TEXT || value == NO_TEXT || !place)
        return false;
    if (*place == 0) {
        if (!ARRAY_RESERVE(item->metadata, item->metadata.count + 1))
            return false;
        *place = ++item->metadata.count;
    }
    item->metadata.items[*place - 1] =
        (mpelog_metadata){item->row->name, texts->texts.items[key], texts->texts.items[value]};
    return true;
}

bool attribute_listing_read(mpelog_file *log, struct attribute_listing *listing,
                            struct error *error) {
    *listing = (struct attribute_listing){0};
    struct attributes *attributes = &listing->attributes;
    if (!attributes_read(log, attributes, error))
        return false;
    if (!(listing->items = calloc(attributes->rows.count + 1, sizeof *listing->items)))
        return fail_memory(error);
    for (; listing->count < attributes->rows.count; listing->count++)
        listing->items[listing->count].row = &attributes->rows.items[listing->count];
    bool has_memory = true;
    for (size_t index = 0; has_memory && index < attributes->own_rows.count; index++) {
        const mpelog_attribute *row = &attributes->own_rows.items[index];
        struct listed_attribute *item = find(listing, row->name);
        has_memory = !item || ARRAY_PUSH(item->other_values, *row);
    }
    struct map places = MAP_OF(size_t);
    mpelog_rows *rows = mpelog_rows_open(log, MPELOG_TABLE_METADATA);
    for (const mpelog_metadata *pair; has_memory && (pair = mpelog_rows_next(rows));)
        has_memory = add_metadata(listing, &places, pair);
    mpelog_rows_close(rows);
    map_free(&places);
    return log_was_read(log, error) && (has_memory || fail_memory(error));
}

void attribute_listing_free(struct attribute_listing *listing) {
    for (size_t index = 0; index < listing->count; index++) {
        free(listing->items[index].other_values.items);
        free(listing->items[index].metadata.items);
    }
    free(listing->items);
    attributes_free(&listing->attributes);
}
