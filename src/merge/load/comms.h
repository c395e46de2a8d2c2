/* Turns the global identities of communicators into small ids, and writes their table. */
#pragma once

#include "base/map.h"
#include "clog/definitions.h"
#include "merge/transport/worker.h"
#include "slog/sink.h"

struct comm_number {
    uint64_t identity;
    int64_t id;
};

struct comms {
    struct error *error;
    struct items definitions;
    uint32_t definition_count;
    struct bytes encoded;
    ARRAY_OF(struct comm_number) numbers; /* by identity */
    struct map file_names;                /* by identity; the texts lie in `texts` */
    struct text_set texts;
};

void comms_start(struct comms *comms, struct worker *worker);
void comms_define(struct comms *comms, int32_t rank, const struct clog_definition *definition);
void comms_number(struct comms *comms, struct worker *worker, struct slog_sink sink);
/* -1 if the definition was lost. */
int64_t comms_id(const struct comms *comms, uint64_t identity);
/* NULL unless it is a file. */
const char *comms_file_name(const struct comms *comms, uint64_t identity);
void comms_free(struct comms *comms);
