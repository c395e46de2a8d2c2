#include "base/bytes.h"

#include <stdlib.h>

bool bytes_grow(struct bytes *bytes, size_t more) {
    if (bytes->failed || more > SIZE_MAX / 4 - bytes->size) {
        bytes->failed = true;
        return false;
    }
    size_t capacity = bytes->capacity ? bytes->capacity * 2 : 64;
    if (capacity < bytes->size + more)
        capacity = bytes->size + more;
    uint8_t *data = realloc(bytes->data, capacity);
    if (!data) {
        bytes->failed = true;
        return false;
    }
    bytes->data = data;
    bytes->capacity = capacity;
    return true;
}

void bytes_append(struct bytes *bytes, const void *data, size_t size) {
    if (size == 0 || !bytes_reserve(bytes, size))
        return;
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

void bytes_span(struct bytes *bytes, struct span span) {
    bytes_varint(bytes, span.size);
    bytes_append(bytes, span.data, span.size);
}

void bytes_free(struct bytes *bytes) {
    free(bytes->data);
    *bytes = (struct bytes){0};
}
