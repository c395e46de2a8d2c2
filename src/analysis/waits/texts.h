/* Keeps the texts of a report, as valid UTF-8, until the report is freed. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/text_set.h"

/* Starts as zeros but for `error`, which is told if memory runs out. A text is then "". */
struct texts {
    struct error *error;
    struct text_set set;
    struct bytes room;
};

typedef ARRAY_OF(const char *) text_list;

/* NULL for NULL. */
const char *texts_keep(struct texts *texts, const char *text);
__attribute__((format(printf, 2, 3))) const char *texts_format(struct texts *texts,
                                                               const char *format, ...);
/* Keeps the text, and appends it to the list. */
void texts_append(struct texts *texts, text_list *list, const char *text);
void texts_free(struct texts *texts);
