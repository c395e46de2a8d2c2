#include "slog/section.h"

#include <zlib.h>

uint32_t slog_checksum(const void *data, size_t size) {
    return (uint32_t)crc32_z(0, data, size);
}

struct slog_section slog_section_empty(uint8_t type) {
    return (struct slog_section){.type = type,
                                 .start_ns = LIMIT_TIME_NS,
                                 .end_ns = -LIMIT_TIME_NS,
                                 .first_rank = INT32_MAX,
                                 .last_rank = INT32_MIN};
}

void slog_section_include(struct slog_section *directory, const struct slog_section *below) {
    directory->rows += below->rows;
    directory->flags |= below->flags & SLOG_REQUIRED;
    slog_section_cover_time(directory, below->start_ns, below->end_ns);
    slog_section_cover_ranks(directory, below->first_rank, below->last_rank);
}
