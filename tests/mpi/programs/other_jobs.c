/* other_jobs spawn|spawn_multiple: starts itself as a second job, and talks to it.
 * other_jobs halves: two ranks of one job connect through a port, and through a socket.
 * other_jobs meet OWN OTHER: makes the file OWN, and ends when the file OTHER is there too. */
#include "communicators.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* The first ranks of the two jobs send each other `tag` integers. */
static void exchange(MPI_Comm comm, int peer, int tag) {
    int out[MAX_PEERS] = {0}, in[MAX_PEERS];
    if (rank == 0)
        MPI_Sendrecv(out, tag, MPI_INT, peer, tag, in, MAX_PEERS, MPI_INT, MPI_ANY_SOURCE,
                     MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
}

static void talk_to_other_job(MPI_Comm bridge, bool is_child) {
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm merged, connected;
    exchange(bridge, 0, 1);
    MPI_Intercomm_merge(bridge, is_child, &merged);
    exchange(merged, is_child ? 0 : ranks, 2);
    if (!is_child && rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, merged);
    if (is_child)
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &connected);
    else
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &connected);
    exchange(connected, 0, 3);
    MPI_Comm_disconnect(&connected);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&bridge);
    greet_peers(MPI_COMM_WORLD);
}

static int connected_socket(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "halves.socket"};
    int end = socket(AF_UNIX, SOCK_STREAM, 0);
    if (rank == 0)
        REQUIRE(bind(end, (struct sockaddr *)&address, sizeof address) == 0 && listen(end, 1) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        return accept(end, NULL, NULL);
    REQUIRE(connect(end, (struct sockaddr *)&address, sizeof address) == 0);
    unlink(address.sun_path);
    return end;
}

static void connect_halves(void) {
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm connected;
    if (rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &connected);
    else
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &connected);
    use_and_free(&connected, "connected", 0);
    MPI_Comm_join(connected_socket(), &connected);
    use_and_free(&connected, "joined", 0);
}

static void meet(const char *own, const char *other) {
    FILE *mark = fopen(own, "w");
    REQUIRE(mark && fclose(mark) == 0);
    while (access(other, F_OK) != 0)
        usleep(1000);
    greet_peers(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    MPI_Comm bridge;
    MPI_Init(NULL, NULL);
    MPI_Comm_get_parent(&bridge);
    open_ledger(argc == 1 ? "child" : argv[argc - 1]);
    if (bridge != MPI_COMM_NULL) {
        talk_to_other_job(bridge, true);
    } else if (strcmp(argv[1], "halves") == 0) {
        connect_halves();
    } else if (strcmp(argv[1], "meet") == 0) {
        meet(argv[2], argv[3]);
    } else {
        if (strcmp(argv[1], "spawn") == 0)
            MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &bridge,
                           MPI_ERRCODES_IGNORE);
        else
            MPI_Comm_spawn_multiple(2, (char *[]){argv[0], argv[0]}, MPI_ARGVS_NULL, (int[]){1, 1},
                                    (MPI_Info[]){MPI_INFO_NULL, MPI_INFO_NULL}, 0, MPI_COMM_WORLD,
                                    &bridge, MPI_ERRCODES_IGNORE);
        talk_to_other_job(bridge, false);
    }
    return MPI_Finalize();
}
