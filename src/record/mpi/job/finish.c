/* Ends a rank's log, and merges the job's or says how to. */
#include "record/lifecycle/lifecycle.h"
#include "record/mpi/handles/request_outcome.h"
#include "record/mpi/job/log_summary.h"
#include "record/mpi/job/traced_job.h"
#include "record/output/final_merge.h"
#include "record/process/launcher.h"
#include "record/runtime/spool_directory.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static void log_pending_request(void *thread, const struct request *request) {
    if (thread)
        log_request_unseen(thread, request);
}

/* Pending receives may have taken messages, so they keep their place in the order. */
static void stop_run(const void *frame) {
    struct call call;
    bool is_logged = call_begin(&call, CLOG_FUNCTION_SYNC, run_number() ? MODE_HIDDEN : MODE_OFF,
                                false, frame, NULL);
    if (is_logged) {
        call_enter(&call);
        call_stop(&call, false);
        call_write(&call);
    }
    requests_drain(log_pending_request, is_logged ? call.thread : NULL);
    if (is_logged)
        call_finish(&call);
    logging_end();
}

/* A cleaner of temporary directories may have been at work. */
static void find_logs(struct traced_job *job, struct log_summary *summary) {
    char log_path[PATH_MAX], live_path[PATH_MAX];
    struct error error = {0};
    clog_paths(job->directory, (uint32_t)job->rank, log_path, live_path);
    if (*job->directory && access(log_path, R_OK) != 0) {
        bool is_gone = errno == ENOENT;
        fail_errno(&error, "cannot read %s", log_path);
        if (is_gone)
            remove_rank_log(job->directory, (uint32_t)job->rank);
        *job->directory = '\0';
    }
    log_summary_gather(summary, job->is_connected ? &job->network : NULL, job->rank, job->directory,
                       &error);
    if (job->rank == 0 || !job->is_connected)
        tell_failed_ranks(summary, job->ranks, "lost from the log");
}

static bool merge(struct traced_job *job, const struct log_summary *summary) {
    struct error error = {0};
    if (final_merge(&job->network.transport, &job->shared.settings, job->directory,
                    logging_output(), &error))
        return true;
    char reason[ERROR_TEXT_SIZE + 64];
    snprintf(reason, sizeof reason, "%s. The rank logs are kept", error.text);
    if (job->rank == 0)
        suggest_offline_merge(summary, reason, logging_output()->path);
    return false;
}

bool job_finish_log(struct traced_job *job, const char *name, struct call *finalize,
                    const void *frame) {
    if (job->is_connected)
        network_barrier(&job->network);
    if (finalize) {
        call_stop(finalize, false);
        call_leave(finalize);
    }
    if (*name && !*job->shared.settings.logfile_prefix)
        job_choose_output(job, name);
    job_measure_clocks(job);
    stop_run(frame);
    struct log_summary summary;
    find_logs(job, &summary);
    if (summary.logged == 0)
        return false;
    if (job->is_connected && job->shared.settings.merge)
        return merge(job, &summary);
    struct host_ranks host = launcher_host_ranks();
    bool has_other_hosts = !job->is_connected && host.count > 0 && !host.are_all;
    if (job->is_reporter)
        suggest_offline_merge(&summary,
                              has_other_hosts
                                  ? "the rank logs are not merged. If the hosts do not share their "
                                    "spools, first bring them together with 'mpelog collect'"
                                  : "the rank logs are not merged",
                              logging_output()->path);
    return true;
}
