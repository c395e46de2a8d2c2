/* A key is each value as "SIZE:TEXT;", or ";" for none. */
#include "analysis/context/groups.h"

#include "model/record.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

uint32_t groups_number(struct groups *groups, const char *const *values, size_t count) {
    groups->room.size = 0;
    for (size_t index = 0; index < count; index++) {
        if (values[index]) {
            char digits[24];
            size_t size = strlen(values[index]);
            bytes_append(&groups->room, digits, (size_t)sprintf(digits, "%zu:", size));
            bytes_append(&groups->room, values[index], size);
        }
        bytes_append(&groups->room, ";", 1);
    }
    if (groups->room.failed)
        return NO_GROUP;
    uint32_t group = text_set_find(&groups->keys, bytes_as_span(&groups->room));
    if (group != NO_TEXT)
        return group;
    groups->is_closed |=
        groups->keys.texts.count == MOST_GROUPS || groups->keys.size >= MOST_GROUP_BYTES;
    groups->has_others |= groups->is_closed;
    return groups->is_closed ? GROUP_OTHERS
                             : text_set_add(&groups->keys, bytes_as_span(&groups->room));
}

static struct span next_value(const char **key) {
    struct span value = {0};
    if (**key != ';') {
        char *colon;
        value.size = strtoul(*key, &colon, 10);
        value.data = colon + 1;
        *key += strcspn(*key, ":") + 1 + value.size;
    }
    ++*key;
    return value;
}

struct span groups_value(const struct groups *groups, uint32_t group, size_t index) {
    const char *key = groups->keys.texts.items[group];
    for (; index > 0; index--)
        next_value(&key);
    return next_value(&key);
}

static bool is_number(struct span value, long double *number) {
    char *end;
    *number = strtold(value.data, &end);
    return value.size && end == value.data + value.size && !isnan(*number);
}

static int compare_values(struct span left, struct span right) {
    if (!left.data || !right.data)
        return !left.data - !right.data;
    long double left_number, right_number;
    bool left_counts = is_number(left, &left_number);
    int order = is_number(right, &right_number) - left_counts;
    if (order == 0 && left_counts)
        order = THREE_WAY(left_number, right_number);
    if (order == 0)
        order = memcmp(left.data, right.data, left.size < right.size ? left.size : right.size);
    return order ? order : THREE_WAY(left.size, right.size);
}

int groups_compare(const struct groups *groups, uint32_t left, uint32_t right) {
    if (left == right || left == GROUP_OTHERS || right == GROUP_OTHERS)
        return THREE_WAY(left, right);
    const char *left_key = groups->keys.texts.items[left];
    const char *right_key = groups->keys.texts.items[right];
    int order = 0;
    while (order == 0 && *left_key)
        order = compare_values(next_value(&left_key), next_value(&right_key));
    return order;
}

void groups_free(struct groups *groups) {
    text_set_free(&groups->keys);
    bytes_free(&groups->room);
}
