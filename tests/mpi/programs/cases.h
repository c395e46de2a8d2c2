/* Marks in the log that divide a program into cases, for tests/mpi/cases.py. */
#ifndef TESTS_CASES_H
#define TESTS_CASES_H

#include <mpe.h>
#include <stdio.h>
#include <stdlib.h>

enum { CASE_EVENT = 1 };

static inline void begin_case(const char *title) {
    MPE_Log_event(CASE_EVENT, 0, title);
}

static inline void require_at(int holds, const char *condition, int line) {
    if (holds)
        return;
    fprintf(stderr, "line %d: %s does not hold\n", line, condition);
    _Exit(3);
}

#define REQUIRE(condition) require_at(condition, #condition, __LINE__)

static inline int world_rank(void) {
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

#endif
