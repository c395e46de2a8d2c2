/* The merged log: one file that holds a run's records, its tables and a preview. The code of this
 * folder writes and reads it, and doc/internals/slog-format.md is the full specification.
 *
 * The file is a row of sections, each with its own checksum and its bounds in time and ranks.
 * Sections stand alone, so many workers can make them at once, and damage costs only those that it
 * hits. Directories list the bounds, so a reader skips what lies outside its window.
 *
 *     writing  builder.h takes records and rows. frames/, tables/ and preview/ turn them into
 *              columns, section_encoder.h deflates those into sections, and writer.h puts the
 *              sections into the file under directories. copy.h supplies another log's tables.
 *     reading  open.c and file.h check and inflate sections, and walk.h follows the directories.
 *              query.c merges frames into one stream of records, and tables/rows.c reads tables.
 *
 * This header has the layout:
 *
 *     file     header, section..., root directory, trailer
 *     section  struct slog_section, body
 *     body     varint item count, column...         stored as it is, or as raw deflate
 *     column   varint (id * 2 + required), varint size, bytes
 *
 * A section is a frame of records, a piece of a table, or a directory of other sections. The
 * structs here are the bytes on disk: little-endian, with no padding. Checksums are CRC-32. */
#pragma once

#include <stdint.h>

#define SLOG_FILE_MAGIC "\x89MPELOG\n"

enum {
    SLOG_VERSION = 1,                /* changes only when skipping the unknown would not do */
    SLOG_SECTION_MAGIC = 0x43455389, /* "\x89SEC" */
    SLOG_TRAILER_MAGIC = 0x444e4589, /* "\x89END" */

    SLOG_MOST_BODY_SIZE = 64 << 20, /* inflated */
    SLOG_MOST_ITEMS = 1 << 16,      /* records, signatures, rows or entries in a section */
};

struct slog_header {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* of the bytes before it, here and in the two structs below */
};

struct slog_trailer {
    uint64_t root_offset; /* the root runs from here to the trailer */
    uint32_t magic;
    uint32_t checksum;
};

/* A directory has the type of the sections below it. A table's type is SLOG_TYPE_TABLE plus its
 * enum mpelog_table. */
enum slog_type { SLOG_TYPE_ROOT, SLOG_TYPE_FRAME, SLOG_TYPE_TABLE };

enum slog_section_flag {
    SLOG_REQUIRED = 1 << 0, /* a reader that does not know the type must refuse the file */
    SLOG_DEFLATED = 1 << 1
};

enum { SLOG_ROOT_LEVEL = 255 };

struct slog_section {
    uint32_t magic;
    uint8_t type, flags;
    uint8_t level; /* 0 for a frame or table; a directory is above all its entries */
    uint8_t scale; /* a frame's duration class, or a preview's layer */
    uint64_t stored_size, inflated_size; /* of the body */
    uint64_t rows;                       /* records or rows, here or below */
    int64_t start_ns, end_ns;            /* these four bounds include their ends */
    int32_t first_rank, last_rank;
    uint32_t body_checksum; /* of the stored bytes */
    uint32_t checksum;
};

_Static_assert(sizeof(struct slog_header) == 16, "the header has no padding");
_Static_assert(sizeof(struct slog_trailer) == 16, "the trailer has no padding");
_Static_assert(sizeof(struct slog_section) == 64, "a section's header has no padding");

/* A row of a directory: a section's header, less magic, checksums and inflated size. */
struct slog_entry {
    uint64_t offset;
    struct slog_section section;
};

/* Records of a frame that agree in all but times and a few numbers share a signature, which is a
 * row of the columns below SLOG_COLUMN_INDEX. The index column gives each record's signature.
 * A series holds a varint for each record of each signature that has the series' bit, ordered by
 * signature and then by record. */
enum { SLOG_COLUMN_INDEX = 31, SLOG_COLUMN_SERIES = 32, SLOG_KNOWN_COLUMNS = 48 };

enum slog_series {
    /* Each of these is signed, and the change since the signature's previous record. */
    SLOG_SERIES_TAG,
    SLOG_SERIES_BYTES,
    SLOG_SERIES_CALLS,
    SLOG_SERIES_VALUE,
    SLOG_SERIES_END_VALUE,
    SLOG_SERIES_INSIDE,

    SLOG_SERIES_GAP,       /* start less the timeline's previous start, or end */
    SLOG_SERIES_DURATION,  /* end less start, modulo 2^64 */
    SLOG_SERIES_POSTED,    /* signed, less start */
    SLOG_SERIES_COMPLETED, /* signed, less start */
    SLOG_SERIES_COUNT
};

/* A signature's form has the bit 1 << series for each series that it stores, and these. */
enum slog_form {
    SLOG_FORM_AFTER_END = 1 << 10,     /* the gap counts from the timeline's previous end */
    SLOG_FORM_SAME_END = 1 << 11,      /* it ends with the frame's previous message */
    SLOG_FORM_SAME_COMPLETED = 1 << 12 /* it was completed with the previous completed record */
};
