#include "background_job.h"

#include "base/files.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NICENESS = 10 };

struct errand_board {
    volatile double done;
    bool is_finished;
    size_t size;
    struct error error;
};

static _Noreturn void work_as_child(const struct errand *errand, struct viewer *viewer) {
    struct errand_board *board = errand->board;
    const struct bytes *out = viewer->json.out;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpriority(PRIO_PROCESS, 0, NICENESS);
    if (errand->work(viewer, &board->done) && !file_write_at(errand->file, out->data, out->size, 0))
        fail_errno(viewer->error, "cannot write a scratch file");
    board->error = *viewer->error;
    board->size = out->size;
    board->is_finished = true;
    _exit(0);
}

static bool start(struct errand *errand, struct viewer *viewer) {
    void *board = mmap(NULL, sizeof *errand->board, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED) {
        fail_memory(viewer->error);
        return false;
    }
    errand->board = board;
    errand->file = memfd_create("mpelog-answer", MFD_CLOEXEC);
    errand->child = errand->file < 0 ? -1 : fork();
    if (errand->child == 0)
        work_as_child(errand, viewer);
    return errand->child > 0 || fail_errno(viewer->error, "cannot start a process");
}

static bool collect(const struct errand *errand, struct viewer *viewer) {
    const struct errand_board *board = errand->board;
    struct bytes *out = viewer->json.out;
    if (!board->is_finished)
        return fail(viewer->error,
                    "the process that read the log was killed, maybe for its memory");
    if (board->error.failed)
        return fail(viewer->error, "%s", board->error.text);
    if (!bytes_reserve(out, board->size))
        return fail_memory(viewer->error);
    out->size = board->size;
    return file_read_at(errand->file, out->data, board->size, 0) ||
           fail_errno(viewer->error, "cannot read a scratch file");
}

bool errand_answer(struct errand *errand, struct viewer *viewer) {
    if (errand->board || start(errand, viewer)) {
        if (errand->child > 0 && waitpid(errand->child, NULL, WNOHANG) == 0) {
            json_begin_object(&viewer->json, NULL);
            json_add_real(&viewer->json, "working", errand->board->done);
            json_end(&viewer->json);
            return viewer_is_well(viewer);
        }
        errand->child = 0;
        if (collect(errand, viewer))
            return true;
    }
    errand_end(errand);
    return false;
}

void errand_end(struct errand *errand) {
    if (!errand->board)
        return;
    if (errand->child > 0) {
        kill(errand->child, SIGKILL);
        waitpid(errand->child, NULL, 0);
    }
    if (errand->file >= 0)
        close(errand->file);
    munmap(errand->board, sizeof *errand->board);
    *errand = (struct errand){.work = errand->work};
}
