#include "background_job.h"

#include "base/files.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NICENESS = 10 };

struct job_status {
    volatile double done;
    bool is_finished;
    size_t size;
    struct error error;
};

static _Noreturn void work_as_child(const struct background_job *job, struct viewer *viewer) {
    struct job_status *status = job->status;
    const struct bytes *out = viewer->json.out;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpriority(PRIO_PROCESS, 0, NICENESS);
    if (job->work(viewer, &status->done) && !file_write_at(job->file, out->data, out->size, 0))
        fail_errno(viewer->error, "cannot write a scratch file");
    status->error = *viewer->error;
    status->size = out->size;
    status->is_finished = true;
    _exit(0);
}

static bool start(struct background_job *job, struct viewer *viewer) {
    void *status =
        mmap(NULL, sizeof *job->status, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (status == MAP_FAILED) {
        fail_memory(viewer->error);
        return false;
    }
    job->status = status;
    job->file = memfd_create("mpelog-answer", MFD_CLOEXEC);
    job->child = job->file < 0 ? -1 : fork();
    if (job->child == 0)
        work_as_child(job, viewer);
    return job->child > 0 || fail_errno(viewer->error, "cannot start a process");
}

static bool collect(const struct background_job *job, struct viewer *viewer) {
    const struct job_status *status = job->status;
    struct bytes *out = viewer->json.out;
    if (!status->is_finished)
        return fail(viewer->error,
                    "the process that read the log was killed, maybe for its memory");
    if (status->error.failed)
        return fail(viewer->error, "%s", status->error.text);
    if (!bytes_reserve(out, status->size))
        return fail_memory(viewer->error);
    out->size = status->size;
    return file_read_at(job->file, out->data, status->size, 0) ||
           fail_errno(viewer->error, "cannot read a scratch file");
}

bool background_job_answer(struct background_job *job, struct viewer *viewer) {
    if (job->status || start(job, viewer)) {
        if (job->child > 0 && waitpid(job->child, NULL, WNOHANG) == 0) {
            json_begin_object(&viewer->json, NULL);
            json_add_real(&viewer->json, "working", job->status->done);
            json_end(&viewer->json);
            return viewer_is_ok(viewer);
        }
        job->child = 0;
        if (collect(job, viewer))
            return true;
    }
    background_job_end(job);
    return false;
}

void background_job_end(struct background_job *job) {
    if (!job->status)
        return;
    if (job->child > 0) {
        kill(job->child, SIGKILL);
        waitpid(job->child, NULL, 0);
    }
    if (job->file >= 0)
        close(job->file);
    munmap(job->status, sizeof *job->status);
    *job = (struct background_job){.work = job->work};
}
