/* What MPE_Log_pack made, as it stands in place of an event's text: a NUL, which starts no text,
 * the number of bytes up to the end of the item that was packed last, and the buffer's bytes. */
#pragma once

#include <stddef.h>

enum { PAYLOAD_MARK, PAYLOAD_POSITION, PAYLOAD_HEAD };
enum { PAYLOAD_CAPACITY = 32, PAYLOAD_LENGTH_SIZE = 2 };

/* Items are big-endian. A text is a length and then that many items. 0 for an unknown letter. */
static inline size_t payload_item_size(char letter) {
    switch (letter) {
    case 's':
        return 1;
    case 'h':
        return 2;
    case 'd':
    case 'x':
    case 'e':
        return 4;
    case 'l':
    case 'X':
    case 'E':
        return 8;
    default:
        return 0;
    }
}
