/* The viewer: a log comes in, and JSON answers go out to the page in ../page, which only draws
 * them.
 *
 * `mpelog view` serves the answers as the page asks: http/server.c takes a request, routes.c reads
 * its arguments and calls an answer, and background_job.c runs those that read the whole log in a
 * child process. `mpelog report` has no server, so report.c stores answers in the page itself.
 *
 * Each answer runs an analysis from src/analysis, and appends one JSON value, of a size that does
 * not grow with the log. page/types.js has the shapes. */
#pragma once

#include "analysis/profile/call_tree.h"
#include "analysis/scene/range_profile.h"
#include "analysis/scene/search.h"
#include "analysis/waits/wait_analysis.h"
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
bool answer_matrix(struct viewer *viewer, const struct matrix_request *request);

/* scene_answer.c */
bool answer_scene(struct viewer *viewer, const struct scene_request *request);
bool answer_search(struct viewer *viewer, const struct search_request *request);
void put_scene(struct json *json, const struct scene *scene);

/* whole_log_answers.c: those that need every record, or the program's files. */

/* What `mpelog analyze` finds, or NULL. It keeps the share that is done in `*done`. */
struct wait_report *read_analysis(struct viewer *viewer, volatile double *done);
bool answer_analysis(struct viewer *viewer, const struct wait_report *analysis, size_t room);

struct trees {
    struct call_tree states, samples;
};

/* Free them after a failure too. */
bool read_trees(struct viewer *viewer, struct trees *trees);
void trees_free(struct trees *trees);
bool answer_trees(struct viewer *viewer, const struct trees *trees, size_t room);

/* The frames of a call site, innermost first. */
bool answer_site(struct viewer *viewer, uint64_t site);
