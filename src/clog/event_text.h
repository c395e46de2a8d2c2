/* The text of a user's event: as it was logged, or a packed payload shown by its format. */
#pragma once

#include "base/bytes.h"

/* Replaces the content of `room` and returns it terminated, or NULL if memory runs out. */
const char *event_text(struct bytes *room, struct span logged, const char *format);
