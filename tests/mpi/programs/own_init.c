/* A profiling layer of the program's own, with names that the library also uses inside. */
#include <mpi.h>
#include <stdio.h>

int fail = 1;
int map_find = 2;

int MPI_Init(int *argc, char ***argv) {
    printf("own init %d\n", fail + map_find);
    return PMPI_Init(argc, argv);
}
