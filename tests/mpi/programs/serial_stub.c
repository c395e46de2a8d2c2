/* Stands for the stub MPI that serial builds of some solvers bring along. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv) {
    return printf("stub init %d\n", !argc && !argv) < 0;
}

void greet(void) {
    MPI_Init(NULL, NULL);
}
