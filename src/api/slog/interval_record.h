/* The inside of an interval record, which SLOG-1's interface calls an Irec. */
#pragma once

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "slog.h"

enum { IREC_LEAST_SIZE = 34 };

struct SLOG_vectors {
    ARRAY_OF(SLOG_arg_t) words; /* for each vector, its length and then its values */
    size_t count;
    /* Where SLOG_Irec_GetArgs stands, and its last vector if that did not fit. */
    size_t next, refused;
    int refused_capacity; /* plus one, so that 0 means none */
};

static inline bool irec_is_arrow(const SLOG_intvlrec_t *irec) {
    return irec->rectype >= SLOG_RECTYPE_DYNAMIC_OFFDIAG;
}

static inline bool irec_is_static(const SLOG_intvlrec_t *irec) {
    return irec->rectype & SLOG_RECTYPE_STATIC_DIAG;
}

/* The number of arguments in all vectors. */
size_t irec_arg_count(const SLOG_intvlrec_t *irec);
/* Completes the sentence "the record ...", or gives NULL for a consistent one. */
const char *irec_fault(const SLOG_intvlrec_t *irec);
/* Frees what the record owns, and leaves it empty. */
void irec_clear(SLOG_intvlrec_t *irec);

/* These three keep the bytesize right. A failure leaves the record as it was. */
bool irec_measure(SLOG_intvlrec_t *irec, struct error *error);
bool irec_set_assocs(SLOG_intvlrec_t *irec, size_t count, const SLOG_assoc_t *assocs,
                     struct error *error);
/* It takes the place of a static record's vector. */
bool irec_add_vector(SLOG_intvlrec_t *irec, size_t count, const SLOG_arg_t *args,
                     struct error *error);
