#include "record/process/launcher.h"

#include "base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static long first_number_in(const char *const *variables) {
    for (; *variables; variables++) {
        const char *text = getenv(*variables);
        if (text && *text)
            return strtol(text, NULL, 10);
    }
    return 0;
}

bool launcher_has_started_others(void) {
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
                                        "PALS_LOCAL_SIZE", NULL};
    return first_number_in(sizes) > 1 || !launcher_counts_this_first();
}

bool launcher_counts_this_first(void) {
    static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK",     "PMIX_RANK",
                                        "PALS_RANKID",          "SLURM_PROCID", NULL};
    return first_number_in(ranks) == 0;
}

static int number_in(const char *variable) {
    return (int)first_number_in((const char *const[]){variable, NULL});
}

static struct host_ranks host_ranks_from(const char *count, const char *own, const char *all) {
    return (struct host_ranks){number_in(count), number_in(own),
                               number_in(count) == number_in(all)};
}

/* Slurm comes last, since another launcher's ranks inherit its variables. */
struct host_ranks launcher_host_ranks(void) {
    if (number_in("OMPI_COMM_WORLD_LOCAL_SIZE") > 0)
        return host_ranks_from("OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
                               "OMPI_COMM_WORLD_SIZE");
    if (number_in("MPI_LOCALNRANKS") > 0)
        return host_ranks_from("MPI_LOCALNRANKS", "MPI_LOCALRANKID", "PMI_SIZE");
    if (number_in("SLURM_STEP_NUM_NODES") == 1)
        return host_ranks_from("SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS");
    return (struct host_ranks){0};
}

pid_t launcher_process(void) {
    const char *socket = getenv("PMI_FD");
    struct ucred peer = {0};
    if (socket)
        getsockopt((int)strtol(socket, NULL, 10), SOL_SOCKET, SO_PEERCRED, &peer,
                   &(socklen_t){sizeof peer});
    return peer.pid > 0 ? peer.pid : -1;
}

/* The words of a command line, each with a NUL. Returns their size, or 0. */
static size_t read_command_line(const char *path, char *words, size_t capacity) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t length = read(file, words, capacity - 1);
    close(file);
    size_t size = length > 0 ? (size_t)length : 0;
    words[size] = '\0';
    return size;
}

static void find_script_name(char *name, size_t size) {
    char words[4096];
    size_t length = read_command_line("/proc/self/cmdline", words, sizeof words);
    for (char *word = words; word < words + length; word += strlen(word) + 1) {
        char *ending = strrchr(word, '.');
        if (ending && ending > word && strcasecmp(ending, ".py") == 0) {
            *ending = '\0';
            snprintf(name, size, "%.*s", (int)size - 1, basename(word));
            return;
        }
    }
}

const char *program_name(void) {
    enum { LONGEST_PROGRAM_NAME = 200 };
    static char name[LONGEST_PROGRAM_NAME];
    if (!*name) {
        snprintf(name, sizeof name, "%s",
                 *program_invocation_short_name ? program_invocation_short_name : "program");
        if (strncmp(name, "python", strlen("python")) == 0)
            find_script_name(name, sizeof name);
    }
    return name;
}

/* The command line of Hydra's proxy has the address of mpiexec, and the job's number there. */
static uint64_t hydra_job_key(void) {
    char path[32], words[4096];
    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)launcher_process());
    size_t length = read_command_line(path, words, sizeof words);
    const char *address = NULL, *job = NULL, *option = "";
    for (const char *word = words; word < words + length; option = word, word += strlen(word) + 1) {
        address = strcmp(option, "--control-port") == 0 ? word : address;
        job = strcmp(option, "--pgid") == 0 ? word : job;
    }
    return address && job ? hash_span(hash_span(0, span_of(address)), span_of(job)) : 0;
}

/* Open MPI 4's namespaces are short enough to repeat, but it gives each launch a random word. */
uint64_t launcher_job_key(void) {
    uint64_t key = hydra_job_key();
    const char *namespace = getenv("PMIX_NAMESPACE");
    if (key || !namespace)
        return key;
    return hash_span(hash_span(0, span_of(namespace)),
                     span_of(getenv("OMPI_MCA_orte_precondition_transports")));
}

const char *launcher_name(void) {
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        return "openmpi";
    if (getenv("MPI_LOCALNRANKS"))
        return "hydra";
    if (getenv("PALS_RANKID"))
        return "pals";
    return getenv("SLURM_STEP_NUM_TASKS") ? "srun" : NULL;
}

const char *launcher_job_id(void) {
    static const char *const ids[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID",
                                      NULL};
    for (const char *const *id = ids; *id; id++)
        if (getenv(*id))
            return getenv(*id);
    return getenv("SGE_TASK_ID") ? getenv("JOB_ID") : NULL;
}

struct span launcher_job_array(void) {
    const char *pbs_job = getenv("PBS_JOBID"); /* such as 41[2].head */
    if (pbs_job && strchr(pbs_job, '['))
        return (struct span){pbs_job, strcspn(pbs_job, "[")};
    if (number_in("LSB_JOBINDEX") > 0)
        return span_of(getenv("LSB_JOBID"));
    if (number_in("SGE_TASK_ID") > 0)
        return span_of(getenv("JOB_ID"));
    return span_of(getenv("SLURM_ARRAY_JOB_ID"));
}
