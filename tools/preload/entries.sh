#!/bin/sh
# Usage: entries.sh NAMES_FILE
# Prints the list of entry points for trampolines.S, given the functions that the library wraps.
set -eu

# Programs look these up to learn whether MPI is loaded, so the shim must not have them.
probes='MPI_(Initialized|Finalized|Get_version|Get_library_version)'
grep -E -v -x "$probes" "$1" | sed -n 's/^MPI_/entry &/p'

# Fortran's init may never reach C's. These load the library for a Fortran module loaded late.
printf 'entry %s\n' mpi_init_ mpi_init_thread_ mpi_init_f08_ mpi_init_thread_f08_
