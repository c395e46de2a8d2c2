/* The public declarations, visible outside the library. A file that wants their MPI forms includes
 * mpi.h first. */
#pragma once

#ifndef MPI_VERSION
#define CLOG_NOMPI
#endif
#define MPELOG_PLAIN_DECLARATIONS

#pragma GCC visibility push(default)
#include "mpe.h"
#pragma GCC visibility pop

/* Exports `function` under the four spellings that Fortran compilers give a name. */
#define FORTRAN_ALIAS(function, name)                                                              \
    extern __typeof__(function)(name) __attribute__((alias(#function), visibility("default")))
#define FORTRAN_NAMES(function, lower, upper)                                                      \
    FORTRAN_ALIAS(function, lower);                                                                \
    FORTRAN_ALIAS(function, lower##_);                                                             \
    FORTRAN_ALIAS(function, lower##__);                                                            \
    FORTRAN_ALIAS(function, upper)
