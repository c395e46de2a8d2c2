/* A callback that takes finished sections. Code that makes sections need not know whether they go
 * into the file (slog_writer_sink), or wait for the worker of a merge that writes it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct slog_sink {
    /* Takes one whole section. On failure it has set the error that its owner shares. */
    bool (*put)(void *context, const uint8_t *section, size_t size);
    void *context;
};
