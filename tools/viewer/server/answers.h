/* The viewer: a log comes in, and JSON answers go out to the page in ../page, which only draws
 * them.
 *
 * `mpelog view` serves the answers as the page asks: http/server.c takes a request, routes.c reads
 * its arguments and calls an answer, and background_job.c runs those that read the whole log in a
 * child process. `mpelog report` has no server, so report.c stores answers in the page itself.
 *
 * Each answer runs an analysis from src/analysis, and appends one JSON value, of a size that does
 * not grow with the log. page/types.js has the shapes. */
#ifndef VIEWER_SERVER_ANSWERS_H
#define VIEWER_SERVER_ANSWERS_H

#include "analysis/scene/range_profile.h"
#include "analysis/scene/search.h"
#include "analysis/symbols/symbols.h"
#include "json/json.h"

enum { MATRIX_MOST_CELLS = 256 };

struct viewer {
    mpelog_file *log;
    const char *path;
    const char *scratch_directory; /* for the analysis of waits */
    struct scene_source *scene_source;
    struct symbols *symbols;
    struct json json; /* its `out` is where the answers go */
    struct error *error;
};

/* The ranks from `sender` and from `receiver` on, in a square of at most `cells` a side. */
struct matrix_request {
    int32_t sender, receiver, ranks, cells;
};

/* Close it after a failure too. */
bool viewer_open(struct viewer *viewer, mpelog_file *log, const char *path,
                 const char *scratch_directory, struct bytes *out, struct error *error);
void viewer_close(struct viewer *viewer);
/* False after any failure, of the log or of memory too, which it makes the viewer's own. */
bool viewer_is_ok(struct viewer *viewer);
struct scene_request whole_run(const struct viewer *viewer);

/* Those with `room` leave out what matters least once they have taken that many bytes. */
bool answer_run(struct viewer *viewer, size_t room);
bool answer_range(struct viewer *viewer, const struct scene_request *range, size_t room);
bool answer_search(struct viewer *viewer, const struct search_request *request);
bool answer_matrix(struct viewer *viewer, const struct matrix_request *request);
bool answer_scene(struct viewer *viewer, const struct scene_request *request);

#endif
