/* The buffers that MPE_Log_pack has filled. Only they may be read past a NUL, since programs pass
 * short strings in the same place. */
#pragma once

#include "clog/payload.h"

/* If `buffer`, of at most `limit` bytes, still holds what was packed into it, writes that as the
 * log keeps it and returns the size. Otherwise 0. */
size_t packed_recall(const char *buffer, size_t limit,
                     char payload[PAYLOAD_HEAD + PAYLOAD_CAPACITY]);

/* Takes `buffer` as packed too, if it holds what this thread packed last. Only for Fortran, where
 * all `length` bytes can be read. */
void packed_note_copy(const char *buffer, size_t length);
