/* No file harms an importer, whatever it makes passes the check, and both of MPE's formats give
 * that log's states and events back. */
#include "base/hash.h"
#include "export/common/export.h"
#include "harness.h"
#include "import/mpe/import.h"
#include "mpe_formats/clog2.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_EXPORTED_RANKS = 256 };

static const char *const paths[] = {"input-0", "input-1", "input-2"};
static struct error error;
static struct check_report report;

static size_t write_inputs(const uint8_t *data, size_t size) {
    size_t count = 0;
    do {
        const uint8_t *next = count + 1 < COUNT_OF(paths) && size > 1
                                  ? memmem(data + 1, size - 1, CLOG2_VERSION, sizeof CLOG2_VERSION)
                                  : NULL;
        struct bytes file = {.data = (uint8_t *)data, .size = next ? (size_t)(next - data) : size};
        fuzz_write_file(paths[count++], &file);
        data = next;
        size -= file.size;
    } while (data);
    return count;
}

static int create(const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0)
        abort();
    return file;
}

static bool import(const char *const *inputs, size_t count, const char *output, bool *is_whole) {
    struct import_request request = {
        .paths = inputs, .path_count = count, .scratch_directory = ".", .error = &error};
    int file = create(output);
    bool is_imported = import_into(&request, file, output);
    close(file);
    *is_whole = !request.damage.failed;
    return is_imported;
}

static const char *read_back(mpelog_file *log, bool (*write)(const struct export *)) {
    static const char *const exported[] = {"exported"};
    struct filter filter = filter_everything();
    struct export_notes notes = {0};
    struct export export = {.log = log,
                            .filter = &filter,
                            .descriptor = create(exported[0]),
                            .output_name = exported[0],
                            .scratch_directory = ".",
                            .notes = &notes,
                            .error = &error};
    bool is_written = write(&export), is_whole;
    close(export.descriptor);
    if (!is_written || !import(exported, 1, "again.slog", &is_whole))
        return error.text;
    mpelog_file *again = mpelog_open("again.slog", NULL, 0);
    bool is_equal = again && is_whole &&
                    mpelog_run_of(again)->states == mpelog_run_of(log)->states &&
                    mpelog_run_of(again)->events == mpelog_run_of(log)->events;
    mpelog_close(again);
    return is_equal ? fuzz_first_problem("again.slog", &report) : "an export reads back changed";
}

/* ALOG moves negative times, and no time may pass the limit then. */
static bool is_exportable(const mpelog_run *run) {
    return run->ranks <= MOST_EXPORTED_RANKS && run->states + run->events > 0 &&
           run->start_ns > -(INT64_C(1) << 59) && run->end_ns < INT64_C(1) << 59;
}

const char *fuzz_mpe_files(const uint8_t *data, size_t size) {
    error.failed = false;
    if (!import(paths, write_inputs(data, size), FUZZ_IMPORTED, &(bool){false}))
        return strncmp(error.text, "input-", strlen("input-")) == 0 &&
                       !strstr(error.text, "open at once")
                   ? NULL
                   : error.text;
    const char *problem = fuzz_first_problem(FUZZ_IMPORTED, &report);
    mpelog_file *log = problem ? NULL : mpelog_open(FUZZ_IMPORTED, NULL, 0);
    /* The rest takes far longer than the import, so only some inputs get it. */
    bool is_chosen = hash_span(0, (struct span){(const char *)data, size}) % 8 == 0;
    if (log && is_chosen && is_exportable(mpelog_run_of(log))) {
        fuzz_read_all(FUZZ_IMPORTED);
        problem = read_back(log, export_clog2);
        problem = problem ? problem : read_back(log, export_alog);
    }
    mpelog_close(log);
    return problem;
}
