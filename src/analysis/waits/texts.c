#include "analysis/waits/texts.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

const char *texts_keep(struct texts *texts, const char *text) {
    if (!text)
        return NULL;
    const char *kept = text_set_keep(&texts->set, text_as_utf8(&texts->room, text));
    if (!kept || texts->room.failed)
        fail_memory(texts->error);
    return kept ? kept : "";
}

const char *texts_format(struct texts *texts, const char *format, ...) {
    char text[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return texts_keep(texts, text);
}

void texts_append(struct texts *texts, text_list *list, const char *text) {
    if (!ARRAY_PUSH(*list, texts_keep(texts, text)))
        fail_memory(texts->error);
}

void texts_free(struct texts *texts) {
    text_set_free(&texts->set);
    bytes_free(&texts->room);
}
