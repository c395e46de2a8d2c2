/* Decides which Fortran routines need a detour, because they never reach a C wrapper. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum interface { MPIF, F08, INTERFACES }; /* the mpi module has the routines of mpif.h */

/* When a routine passes the C wrapper by. Its twin is the C function of the same name. */
enum bypass {
    IF_NO_TWIN,    /* always, in an MPI whose bindings do not import the C function */
    IF_NO_REQUESTS /* in Open MPI, when its list of requests is empty */
};

struct routine {
    const char *name; /* as in C */
    enum bypass bypass;
    unsigned function;
    struct {
        void (*detour)(void), (*_Atomic real)(void);
        bool has_twin;
    } forms[INTERFACES];
};

struct routine_list {
    struct routine *items;
    size_t count;
};

/* The wrappers define it. */
extern const struct routine_list bypassing_routines;

/* To be told all that the bindings import, and then the path of each binding. */
void routines_note_import(const char *symbol);
void routines_find_in(const char *binding);
/* Where a call of this symbol is to go, or NULL if it needs no detour. */
void (*routine_detour(const char *symbol))(void);
