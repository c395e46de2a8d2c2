#include "routes.h"

#include "model/limits.h"
#include "slog/file.h"
#include "whole_log_answers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { ROOM = 8 << 20 };

struct asking {
    struct routes *routes;
    struct viewer *viewer;
    const struct inquiry *inquiry;
    bool *hidden;
    bool is_bad;
};

static const char *argument(const struct asking *asking, const char *key) {
    const char *value = asking->inquiry->argument(asking->inquiry->context, key);
    return value ? value : "";
}

static int64_t number(struct asking *asking, const char *key, int64_t least, int64_t most) {
    const char *text = argument(asking, key);
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (end != text && !*end && errno == 0 && value >= least && value <= most)
        return value;
    fail(asking->viewer->error, "'%s' must be a whole number from %" PRId64 " to %" PRId64, key,
         least, most);
    asking->is_bad = true;
    return least;
}

static int32_t rank(struct asking *asking, const char *key, int32_t least) {
    return (int32_t)number(asking, key, least, mpelog_run_of(asking->viewer->log)->ranks - 1);
}

static const bool *hidden_names(struct asking *asking) {
    const char *list = argument(asking, "hide");
    uint32_t count = mpelog_name_count(asking->viewer->log);
    if (!*list)
        return NULL;
    if (!(asking->hidden = calloc(count + 1, sizeof *asking->hidden)))
        fail_memory(asking->viewer->error);
    struct filter ids = filter_everything();
    asking->is_bad |= !filter_parse_ranks(&ids, list);
    for (size_t at = 0; asking->hidden && !asking->is_bad && at < ids.ranks.count; at++) {
        struct rank_range run = ids.ranks.items[at];
        asking->is_bad = (uint32_t)run.last >= count;
        if (!asking->is_bad)
            memset(asking->hidden + run.first, true, (size_t)(run.last - run.first) + 1);
    }
    filter_free(&ids);
    if (asking->is_bad)
        fail(asking->viewer->error, "'hide' must list ids of names, such as 0-3,7");
    return asking->hidden;
}

static struct scene_request window(struct asking *asking) {
    struct scene_request request = {0};
    request.from_ns = number(asking, "from", -LIMIT_TIME_NS, LIMIT_TIME_NS - 1);
    request.until_ns = number(asking, "until", request.from_ns + 1, LIMIT_TIME_NS);
    request.first_rank = rank(asking, "first", 0);
    request.last_rank = rank(asking, "last", request.first_rank);
    return request;
}

static bool route_run(struct asking *asking) {
    return answer_run(asking->viewer, ROOM);
}

static bool route_scene(struct asking *asking) {
    struct scene_request request = window(asking);
    request.width = (uint32_t)number(asking, "width", 1, SCENE_MOST_PIXELS);
    request.rows = (uint32_t)number(asking, "rows", 1, SCENE_MOST_PIXELS);
    request.hidden = hidden_names(asking);
    return viewer_is_well(asking->viewer) && answer_scene(asking->viewer, &request);
}

static bool route_range(struct asking *asking) {
    struct scene_request range = window(asking);
    return viewer_is_well(asking->viewer) && answer_range(asking->viewer, &range, ROOM);
}

static bool route_search(struct asking *asking) {
    struct search_request request = {.text = argument(asking, "text")};
    request.place.start_ns = number(asking, "at", INT64_MIN, INT64_MAX);
    request.place.passed = (uint64_t)number(asking, "passed", 0, INT64_MAX);
    request.is_backward = number(asking, "backward", 0, 1);
    request.first_rank = rank(asking, "first", 0);
    request.last_rank = rank(asking, "last", request.first_rank);
    request.hidden = hidden_names(asking);
    return viewer_is_well(asking->viewer) && answer_search(asking->viewer, &request);
}

static bool route_matrix(struct asking *asking) {
    struct matrix_request request = {.cells = MATRIX_MOST_CELLS / 2};
    request.sender = rank(asking, "sender", 0);
    request.receiver = rank(asking, "receiver", 0);
    request.ranks = (int32_t)number(asking, "ranks", 1, LIMIT_RANKS);
    return viewer_is_well(asking->viewer) && answer_matrix(asking->viewer, &request);
}

static bool route_site(struct asking *asking) {
    return answer_site(asking->viewer, strtoull(argument(asking, "id"), NULL, 16));
}

static bool route_analysis(struct asking *asking) {
    return errand_answer(&asking->routes->analysis, asking->viewer);
}

static bool route_trees(struct asking *asking) {
    return errand_answer(&asking->routes->trees, asking->viewer);
}

static bool work_on_analysis(struct viewer *viewer, volatile double *done) {
    struct wait_report *analysis = study_analysis(viewer, done);
    bool is_answered = analysis && answer_analysis(viewer, analysis, ROOM);
    wait_report_free(analysis);
    return is_answered;
}

static bool work_on_trees(struct viewer *viewer, volatile double *done) {
    (void)done;
    struct trees trees;
    bool is_answered = study_trees(viewer, &trees) && answer_trees(viewer, &trees, ROOM / 4);
    trees_free(&trees);
    return is_answered;
}

bool routes_open(struct routes *routes, mpelog_file *log, const char *path,
                 const char *scratch_directory, struct error *error) {
    *routes = (struct routes){.analysis.work = work_on_analysis, .trees.work = work_on_trees};
    return viewer_open(&routes->viewer, log, path, scratch_directory, &routes->answer, error);
}

/* A log keeps its first failure, but one damaged frame must not end the look at all others. */
static void answer_with_failure(struct routes *routes) {
    struct viewer *viewer = &routes->viewer;
    bytes_free(&routes->answer);
    bytes_append(&routes->answer, viewer->error->text, strlen(viewer->error->text));
    *viewer->error = (struct error){0};
    if (!mpelog_error(viewer->log))
        return;
    viewer->log->error = (struct error){0};
    struct scene_source *fresh = scene_source_open(viewer->log, &(struct error){0});
    if (fresh) {
        scene_source_close(viewer->scene_source);
        viewer->scene_source = fresh;
    }
}

enum outcome routes_answer(struct routes *routes, const struct inquiry *inquiry) {
    static const struct {
        const char *name;
        bool (*answer)(struct asking *asking);
    } table[] = {{"run", route_run},           {"scene", route_scene},   {"range", route_range},
                 {"search", route_search},     {"matrix", route_matrix}, {"site", route_site},
                 {"analysis", route_analysis}, {"trees", route_trees}};
    routes->answer.size = 0;
    for (size_t index = 0; index < COUNT_OF(table); index++) {
        if (strcmp(inquiry->route, table[index].name) != 0)
            continue;
        struct asking asking = {.routes = routes, .viewer = &routes->viewer, .inquiry = inquiry};
        bool is_answered = table[index].answer(&asking);
        free(asking.hidden);
        if (is_answered)
            return ANSWERED;
        answer_with_failure(routes);
        return asking.is_bad ? BAD_INQUIRY : ANSWER_FAILED;
    }
    static const char refusal[] = "there is no such page";
    bytes_append(&routes->answer, refusal, strlen(refusal));
    return NO_SUCH_ROUTE;
}

void routes_close(struct routes *routes) {
    errand_end(&routes->analysis);
    errand_end(&routes->trees);
    viewer_close(&routes->viewer);
    bytes_free(&routes->answer);
}
