#include "base/draft.h"
#include "integrity/salvage/stages.h"
#include "slog/file.h"
#include "slog/writer.h"

#include <stdlib.h>
#include <sys/stat.h>

const mpelog_warning salvage_warnings[SALVAGE_LOSSES] = {
    [SALVAGE_DAMAGED_BYTES] = {"damaged_bytes", "damaged bytes left out by a salvage", 0},
    [SALVAGE_LOST_ENDS] = {"lost_ends", "salvages of a file that had lost its end", 0},
    [SALVAGE_LOST_RECORDS] = {"lost_records", "records lost to damage", 0},
    [SALVAGE_UNCOUNTED_LOSSES] = {"uncounted_losses", "losses of an unknown number of records", 0},
    [SALVAGE_CHANGED_DEPTHS] = {"changed_depths", "depths changed to fit the states that are left",
                                0},
    [SALVAGE_STAND_INS] = {"stand_ins", "stand-ins for lost names, communicators and ranks", 0}};

typedef bool stage(struct salvage *salvage, mpelog_file *from, struct slog_sink to);

static bool run_stage(struct salvage *salvage, stage *work, mpelog_file *from, const char *to) {
    struct slog_writer *writer = slog_writer_create(to, salvage->error);
    if (writer && work(salvage, from, slog_writer_sink(writer)))
        return slog_writer_finish(writer, NULL);
    slog_writer_abandon(writer);
    return false;
}

static bool may_replace(const mpelog_file *input, const char *output, struct error *error) {
    struct stat read, written;
    if (stat(output, &written) != 0)
        return true;
    if (fstat(input->descriptor, &read) != 0)
        return fail_errno(error, "%s", input->path);
    if (read.st_dev == written.st_dev && read.st_ino == written.st_ino)
        return fail(error, "cannot write %s: it is the log that is being read", output);
    return true;
}

/* It lies beside the output, and has no name once it is open. */
static mpelog_file *make_interim(struct salvage *salvage, mpelog_file *input, const char *output) {
    struct draft place;
    if (!draft_create(&place, output, salvage->error))
        return NULL;
    char problem[MPELOG_ERROR_SIZE];
    mpelog_file *interim = NULL;
    if (run_stage(salvage, salvage_gather, input, place.temporary) &&
        !(interim = mpelog_open(place.temporary, problem, sizeof problem)))
        fail(salvage->error, "%s", problem);
    draft_discard(&place);
    return interim;
}

bool salvage_log(const char *input, const char *output, struct salvage_report *report,
                 struct error *error) {
    *report = (struct salvage_report){0};
    struct salvage salvage = {.report = report, .error = error, .latest_times = MAP_OF(int64_t)};
    mpelog_file *damaged = slog_open_bare(input, error), *interim = NULL;
    if (damaged && may_replace(damaged, output, error))
        interim = make_interim(&salvage, damaged, output);
    mpelog_close(damaged);
    bool is_written = interim && run_stage(&salvage, salvage_rebuild, interim, output);
    mpelog_close(interim);
    map_free(&salvage.latest_times);
    return is_written;
}
