/* Which of the default sources were off, and why. That is no lack (lacks.h), as nobody asked for
 * them, but it tells why a log has no samples. */
#pragma once

#include "model/filter.h"

enum { MOST_SOURCE_SENTENCES = 8, SOURCE_SENTENCE_SIZE = 400 };

struct source_notes {
    size_t count;
    char sentences[MOST_SOURCE_SENTENCES][SOURCE_SENTENCE_SIZE]; /* in printable ASCII */
};

/* A sentence for each source and reason that the filter's ranks have, as far as there is room. */
struct source_notes source_notes_read(mpelog_file *log, const struct filter *filter);
