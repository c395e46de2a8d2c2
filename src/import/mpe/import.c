#include "base/files.h"
#include "clog/format.h"
#include "import/mpe/importer.h"
#include "model/record.h"
#include "slog/file.h"
#include "slog/rebuild.h"
#include "slog/writer.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RECORD_NUMBERS_SIZE = offsetof(mpelog_record, text), HEAD_SIZE = 32 };
enum {
    RECORD_KEYS = 3, /* start, timeline, and kind with depth */
    RECORD_WORDS = RECORD_KEYS + (RECORD_NUMBERS_SIZE + 7) / 8
};

_Static_assert((int)RECORD_WORDS <= (int)ITEM_MAX_WORDS, "a record fits an item");

static const mpelog_warning warning_words[IMPORT_WARNINGS] = {
    [IMPORT_DAMAGED_PLACES] = {"damaged_places", "damaged places that an import left out", 0},
    [IMPORT_CUT_FILES] = {"cut_files", "imported files that had lost their end", 0},
    [IMPORT_MISSING_EVENTS] = {"missing_events", "events that the imported header promised", 0},
    [IMPORT_MISSING_RANKS] = {"missing_ranks", "ranks that left no log", 0},
    [IMPORT_UNKNOWN_PROCESSES] = {"unknown_processes",
                                  "events of undeclared members of communicators, left out", 0},
    [IMPORT_UNKNOWN_PEERS] = {"unknown_peers", "sends and receives with an unknown peer, left out",
                              0},
    [IMPORT_UNUSED_RECORDS] = {"unused_records", "records of kinds that MPE never used, left out",
                               0},
    [IMPORT_UNSHOWN_PAYLOADS] = {"unshown_payloads", "payloads with no format that are no text", 0},
    [IMPORT_SHARED_NUMBERS] = {"shared_numbers",
                               "events whose number both the program and an MPI call use", 0},
    [IMPORT_UNKNOWN_NUMBERS] = {"unknown_numbers",
                                "states and events with no description, which may be MPI calls", 0},
    [IMPORT_BACKWARD_STATES] = {"backward_states",
                                "states that ran backwards, and now end where they start", 0},
    [IMPORT_BACKWARD_MESSAGES] = {"backward_messages",
                                  "messages that end before they start, by the imported clocks", 0},
    [IMPORT_TOO_DEEP] = {"too_deep", "starts of states past the nesting limit, kept as events", 0}};

static const struct format {
    const char *name;
    enum import_kind (*kind)(FILE *file);
    void (*read)(struct importer *importer);
} formats[] = {{"CLOG2", clog2_kind, clog2_read},
               {"CLOG", clog1_kind, clog1_read},
               {"ALOG", alog_kind, alog_read}};

/* Its header is the version, 0.9, three sizes and three flags. */
static bool is_slog_1(const uint8_t *head) {
    uint32_t words[5];
    uint16_t flags[3];
    memcpy(words, head, sizeof words);
    memcpy(flags, head + sizeof words, sizeof flags);
    uint32_t minor = words[1] < 10 ? words[1] : be32toh(words[1]);
    return words[0] == 0 && minor > 0 && minor < 10 && words[2] != 0 &&
           ((flags[0] | flags[1] | flags[2]) & 0xfefe) == 0;
}

static const char *refusal_of(const uint8_t *head) {
    if (memmem(head, HEAD_SIZE / 2, "SLOG 2.", strlen("SLOG 2.")))
        return "is an SLOG-2 file, which only Jumpshot reads; give the CLOG2 or CLOG file that it "
               "was made from";
    if (is_slog_1(head))
        return "is an SLOG-1 file of MPE1, which only Jumpshot-3 reads; give the CLOG file that it "
               "was made from, or link the program with mpelog and run it again";
    if (memcmp(head, &(uint32_t){CLOG_BLOCK_MAGIC}, sizeof(uint32_t)) == 0)
        return "is the log of one rank; give its directory to 'mpelog merge'";
    if (memcmp(head, "\x1f\x8b\x08", 3) == 0)
        return "is compressed; unpack it with gunzip first";
    if (memcmp(head, "\xff\xfe", 2) == 0 || memcmp(head, "\xfe\xff", 2) == 0)
        return "is UTF-16 text; if it is ALOG, save it as UTF-8";
    return NULL;
}

struct recognition {
    enum import_kind kind;
    const struct format *format;
    const char *refusal; /* completes the sentence "the file ..." */
};

static struct recognition recognize(FILE *file) {
    uint8_t head[HEAD_SIZE] = {0};
    if (fread(head, 1, sizeof head, file) == 0 ||
        memcmp(head, SLOG_FILE_MAGIC, strlen(SLOG_FILE_MAGIC)) == 0)
        return (struct recognition){0};
    if (refusal_of(head))
        return (struct recognition){.kind = IMPORT_REFUSED, .refusal = refusal_of(head)};
    for (size_t index = 0; index < COUNT_OF(formats); index++) {
        enum import_kind kind =
            fseeko(file, 0, SEEK_SET) == 0 ? formats[index].kind(file) : IMPORT_NOTHING;
        if (kind != IMPORT_NOTHING)
            return (struct recognition){.kind = kind, .format = &formats[index]};
    }
    return (struct recognition){0};
}

/* It leaves a pipe unopened, as that would disturb its writer. */
static FILE *open_regular(const char *path, uint64_t *size) {
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    *size = (uint64_t)status.st_size;
    errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    return S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
}

enum import_kind import_kind_of(const char *path) {
    FILE *file = open_regular(path, &(uint64_t){0});
    if (!file)
        return IMPORT_NOTHING;
    enum import_kind kind = recognize(file).kind;
    fclose(file);
    return kind;
}

struct import_rank *import_note_rank(struct importer *importer, int32_t rank) {
    struct import_rank *known = map_find(&importer->known_ranks, (uint64_t)rank);
    if (!known && (known = map_insert(&importer->known_ranks, (uint64_t)rank)))
        known->latest_ns = INT64_MIN;
    if (!known)
        fail_memory(importer->error);
    if (rank >= importer->ranks)
        importer->ranks = rank + 1;
    return known;
}

void import_add(struct importer *importer, const struct import_event *event) {
    struct import_rank *rank = import_note_rank(importer, event->rank);
    if (!rank)
        return;
    import_note_number(importer, event);
    rank->latest_ns = time_max(rank->latest_ns, event->ns);
    importer->start_ns = time_min(importer->start_ns, event->ns);
    importer->end_ns = time_max(importer->end_ns, event->ns);
    int64_t words[EVENT_WORDS] = {[EVENT_TIMELINE] =
                                      (int64_t)timeline_key(event->rank, event->thread),
                                  [EVENT_SEQUENCE] = importer->event_count++,
                                  [EVENT_TIME] = event->ns,
                                  [EVENT_NUMBER] = event->number,
                                  [EVENT_IS_MESSAGE] = event->is_message,
                                  [EVENT_COMM] = event->comm,
                                  [EVENT_PEER_COMM] = event->peer_comm,
                                  [EVENT_PEER] = event->peer,
                                  [EVENT_TAG] = event->tag,
                                  [EVENT_VALUE] = event->value,
                                  [EVENT_GAPS] = importer->gaps};
    sorter_add(&importer->events, words, event->text.size ? event->text : NO_BLOB);
}

void import_note_damage(struct importer *importer, const char *unit, uint64_t place) {
    importer->gaps++;
    importer->warnings[IMPORT_DAMAGED_PLACES]++;
    fail(&importer->request->damage, "%s: damaged at %s %" PRIu64 "; only what is intact is read",
         importer->path, unit, place);
}

void import_note_cut(struct importer *importer, const char *unit, uint64_t place) {
    importer->gaps++;
    importer->warnings[IMPORT_CUT_FILES]++;
    if (importer->status == MPELOG_FINISHED)
        importer->status = MPELOG_STATUS_UNKNOWN;
    fail(&importer->request->damage, "%s: cut short at %s %" PRIu64 "; only what is intact is read",
         importer->path, unit, place);
}

bool import_seconds(uint64_t bits, int64_t *ns) {
    double seconds;
    memcpy(&seconds, &bits, sizeof seconds);
    if (!(seconds > -2e9 && seconds < 2e9))
        return false;
    int64_t whole = (int64_t)seconds;
    double rest_ns = (seconds - (double)whole) * 1e9;
    *ns = whole * 1000000000 + (int64_t)(rest_ns + (rest_ns < 0 ? -0.5 : 0.5));
    return true;
}

bool import_tag_and_size(const char *text, struct import_event *message) {
    char *middle, *end;
    errno = 0;
    long long tag = strtoll(text, &middle, 10);
    message->value = strtoll(middle, &end, 10);
    message->tag = (int32_t)tag;
    return errno == 0 && end != middle && (!*end || *end == ' ') && tag == message->tag;
}

void import_put_record(struct importer *importer, const mpelog_record *record) {
    int64_t words[RECORD_WORDS] = {record->start_ns,
                                   (int64_t)timeline_key(record->rank, record->thread),
                                   (int64_t)record->kind * LIMIT_DEPTH + record->depth};
    memcpy(words + RECORD_KEYS, record, RECORD_NUMBERS_SIZE);
    struct bytes *texts = &importer->texts;
    texts->size = 0;
    if (*record->text || *record->end_text) {
        bytes_append(texts, record->text, strlen(record->text) + 1);
        bytes_append(texts, record->end_text, strlen(record->end_text) + 1);
    }
    if (texts->failed)
        fail_memory(importer->error);
    else
        sorter_add(&importer->records, words, bytes_as_span(texts));
}

/* A file of the whole run speaks for the ranks that logged nothing, too. */
static void settle_ranks(struct importer *importer, bool is_one_rank) {
    int32_t first = is_one_rank ? importer->only_rank : 0;
    int32_t end = is_one_rank ? first + 1 : importer->ranks;
    for (int32_t rank = first; rank >= 0 && rank < end && !importer->error->failed; rank++) {
        struct import_rank *known = import_note_rank(importer, rank);
        if (known) {
            known->status = importer->status;
            known->caveats = importer->gaps ? MPELOG_HAS_GAPS : 0;
        }
    }
}

static void read_file(struct importer *importer, const char *path) {
    importer->path = path;
    importer->gaps = 0;
    importer->status = MPELOG_FINISHED;
    importer->only_rank = -1;
    importer->file = open_regular(path, &importer->size);
    if (!importer->file) {
        fail_errno(importer->error, "%s", path);
        return;
    }
    struct recognition found = recognize(importer->file);
    if (found.refusal)
        fail(importer->error, "%s: %s", path, found.refusal);
    else if (!found.format)
        fail(importer->error, "%s: is no CLOG2, CLOG or ALOG file", path);
    else if (found.kind == IMPORT_WHOLE_RUN && importer->request->path_count > 1)
        fail(importer->error, "%s: holds a whole run, so it cannot be merged with others", path);
    else if (fseeko(importer->file, 0, SEEK_SET) == 0)
        found.format->read(importer);
    if (ferror(importer->file))
        fail_errno(importer->error, "cannot read %s", path);
    fclose(importer->file);
    if (importer->error->failed || !found.format)
        return;
    importer->format_name = found.kind == IMPORT_ONE_RANK ? "unmerged CLOG2" : found.format->name;
    settle_ranks(importer, found.kind == IMPORT_ONE_RANK);
}

static void read_files(struct importer *importer) {
    struct import_request *request = importer->request;
    for (size_t index = 0; index < request->path_count && !importer->error->failed; index++)
        read_file(importer, request->paths[index]);
    if (importer->error->failed)
        return;
    if (importer->event_count == 0 && request->damage.failed)
        fail(importer->error, "%.*s, and no event is intact",
             (int)(strrchr(request->damage.text, ';') - request->damage.text),
             request->damage.text);
    import_presume_numbers(importer);
    importer->warnings[IMPORT_MISSING_RANKS] =
        (uint64_t)importer->ranks - importer->known_ranks.count;
    if (importer->event_count == 0)
        importer->start_ns = importer->end_ns = 0;
}

static void write_properties(const struct importer *importer, struct slog_table *table) {
    char origin[PATH_MAX + 80];
    size_t count = importer->request->path_count;
    int size = snprintf(origin, sizeof origin, "%s file %s", importer->format_name,
                        basename(importer->request->paths[0]));
    if (count > 1)
        snprintf(origin + size, sizeof origin - (size_t)size, " and %zu more", count - 1);
    slog_table_add(table, &(mpelog_property){"imported", origin});
    if (*importer->creator)
        slog_table_add(table, &(mpelog_property){"creator", importer->creator});
    slog_table_add(table, &(mpelog_property){"version", MPELOG_VERSION});
}

static void write_ranks(const struct importer *importer, struct slog_table *table) {
    for (int32_t rank = 0; rank < importer->ranks; rank++) {
        const struct import_rank *known = map_find(&importer->known_ranks, (uint64_t)rank);
        if (known)
            slog_table_add(table, &(mpelog_rank){.rank = rank,
                                                 .clock_owner = rank,
                                                 .host = "",
                                                 .program = "",
                                                 .clock = "imported",
                                                 .error_ns = -1,
                                                 .status = known->status,
                                                 .caveats = known->caveats});
    }
}

static bool write_tables(struct importer *importer, struct slog_sink sink) {
    struct slog_table *table = slog_table_new(SLOG_TABLE_PROPERTY, sink, importer->error);
    write_properties(importer, table);
    slog_table_finish(table);
    table = slog_table_new(SLOG_TABLE_NAME, sink, importer->error);
    for (size_t index = 0; index < importer->names.used.count; index++)
        slog_table_add(table, &importer->names.used.items[index]);
    slog_table_finish(table);
    table = slog_table_new(SLOG_TABLE_RANK, sink, importer->error);
    write_ranks(importer, table);
    slog_table_finish(table);
    table = slog_table_new(SLOG_TABLE_COMM, sink, importer->error);
    import_comms_write(&importer->comms, importer->ranks, table);
    slog_table_finish(table);
    table = slog_table_new(SLOG_TABLE_RUN, sink, importer->error);
    slog_table_add(table, &(mpelog_run){.ranks = importer->ranks});
    return slog_table_finish(table) && !importer->error->failed;
}

typedef bool stage(struct importer *importer, struct slog_sink sink);

static bool write_log(struct importer *importer, stage *work, int file, const char *name) {
    struct slog_writer *writer = slog_writer_into(file, name, importer->error);
    if (writer && work(importer, slog_writer_sink(writer)))
        return slog_writer_finish(writer, NULL);
    slog_writer_abandon(writer);
    return false;
}

struct scratch_log {
    int file;
    char name[PATH_MAX + 32];
};

static bool make_scratch_log(const struct import_request *request, struct scratch_log *log) {
    snprintf(log->name, sizeof log->name, "scratch data in %s", request->scratch_directory);
    log->file = file_open_scratch(request->scratch_directory);
    return log->file >= 0 || fail_errno(request->error, "cannot write %s", log->name);
}

/* Closes the file. The log's messages name the file that it was made of. */
static mpelog_file *open_scratch_log(const struct import_request *request, int file) {
    char path[32], problem[MPELOG_ERROR_SIZE];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    mpelog_file *log = request->error->failed ? NULL : mpelog_open(path, problem, sizeof problem);
    if (!log && !request->error->failed)
        fail(request->error, "%s", problem);
    close(file);
    char *origin = log ? strdup(request->paths[0]) : NULL;
    if (origin) {
        free(log->path);
        log->path = origin;
    }
    return log;
}

static void add_records(struct importer *importer, struct rebuild *plan) {
    sorter_finish(&importer->records);
    for (const struct item *item;
         !importer->error->failed && (item = sorter_next(&importer->records));) {
        mpelog_record record = {0};
        memcpy(&record, item->words + RECORD_KEYS, RECORD_NUMBERS_SIZE);
        record.text = item->blob.size ? item->blob.data : "";
        record.end_text = item->blob.size ? record.text + strlen(record.text) + 1 : "";
        if (!rebuild_add(plan, &record))
            fail(importer->error, "%s: more than %d states are open at once at %" PRId64 " ns",
                 importer->request->paths[0], LIMIT_DEPTH, record.start_ns);
    }
}

/* A rebuild takes its tables from a log, so they first go into one that has no records. */
static bool write_records(struct importer *importer, struct slog_sink sink) {
    struct scratch_log interim;
    if (!make_scratch_log(importer->request, &interim))
        return false;
    write_log(importer, write_tables, interim.file, interim.name);
    struct filter everything = filter_everything();
    struct rebuild plan = {.log = open_scratch_log(importer->request, interim.file),
                           .filter = &everything,
                           .sink = sink,
                           .error = importer->error,
                           .start_ns = importer->start_ns,
                           .end_ns = importer->end_ns,
                           .outside_records = (uint64_t)importer->event_count / 2,
                           .knows_ranks = true};
    if (plan.log && rebuild_begin(&plan)) {
        add_records(importer, &plan);
        if (rebuild_finish(&plan))
            rebuild_warn(&plan, warning_words, importer->warnings, IMPORT_WARNINGS);
    }
    mpelog_close(plan.log);
    return !importer->error->failed;
}

bool import_into(struct import_request *request, int file, const char *name) {
    struct error *error = request->error;
    struct importer importer = {
        .request = request,
        .error = error,
        .scratch = {.directory = request->scratch_directory, .error = error, .file = -1},
        .names = import_names_empty(error),
        .comms = import_comms_empty(error),
        .known_ranks = MAP_OF(struct import_rank),
        .start_ns = INT64_MAX,
        .end_ns = INT64_MIN};
    importer.events = sorter_empty(&importer.scratch, EVENT_WORDS, EVENT_KEYS);
    importer.records = sorter_empty(&importer.scratch, RECORD_WORDS, RECORD_KEYS);
    read_files(&importer);
    if (!error->failed)
        import_pair(&importer);
    if (!error->failed)
        write_log(&importer, write_records, file, name);
    sorter_free(&importer.events);
    sorter_free(&importer.records);
    scratch_close(&importer.scratch);
    import_names_free(&importer.names);
    import_comms_free(&importer.comms);
    map_free(&importer.known_ranks);
    bytes_free(&importer.texts);
    return !error->failed;
}

mpelog_file *import_open(struct import_request *request) {
    struct scratch_log log;
    if (!make_scratch_log(request, &log))
        return NULL;
    import_into(request, log.file, log.name);
    return open_scratch_log(request, log.file);
}
