#include "base/bytes.h"

#include "base/array.h"

enum { FIRST_CAPACITY = 64 };

bool bytes_grow(struct bytes *bytes, size_t more) {
    size_t wanted = bytes->size + more < FIRST_CAPACITY ? FIRST_CAPACITY : bytes->size + more;
    bytes->failed = bytes->failed || more > SIZE_MAX / 4 - bytes->size ||
                    !array_grow(&bytes->data, &bytes->capacity, wanted, 1);
    return !bytes->failed;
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
