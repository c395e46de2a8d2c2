/* Checksums and bounds of sections, for writers and readers alike. */
#pragma once

#include "model/record.h"
#include "slog/format.h"

uint32_t slog_checksum(const void *data, size_t size);

/* The checksum that the last field of a header, trailer or section header should hold. */
#define SLOG_CHECKSUM_OF(part) slog_checksum(part, sizeof *(part) - sizeof(uint32_t))

/* A section with no rows, whose bounds hold nothing yet. */
struct slog_section slog_section_empty(uint8_t type);
/* Counts in the rows, bounds and required flag of a section below. */
void slog_section_include(struct slog_section *directory, const struct slog_section *below);

static inline void slog_section_cover_time(struct slog_section *section, int64_t start,
                                           int64_t end) {
    section->start_ns = time_min(section->start_ns, start);
    section->end_ns = time_max(section->end_ns, end);
}

static inline void slog_section_cover_ranks(struct slog_section *section, int32_t first,
                                            int32_t last) {
    if (first < section->first_rank)
        section->first_rank = first;
    if (last > section->last_rank)
        section->last_rank = last;
}

static inline uint64_t slog_section_size(const struct slog_section *section) {
    return sizeof *section + section->stored_size;
}
