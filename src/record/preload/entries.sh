#!/bin/sh
# Usage: entries.sh NAMES_FILE
# Prints the list of entry points for trampolines.S, given the functions that the library wraps.
set -eu

# Programs look these up to learn whether MPI is loaded, so the shim must not have them.
probes='MPI_(Initialized|Finalized|Get_version|Get_library_version)'
grep -E -v -x "$probes" "$1" | sed -n 's/^MPI_/entry &/p'

# Fortran's routines may never reach C's. These tell the library of a Fortran module loaded late.
# Those that have detours are left to the library, which must find no other definition of them.
detours=$(sed -n 's/^ *ROW(\([A-Za-z_]*\),.*/MPI_\1/p' wrappers/hooks/fortran.c)
grep -E -v -x "$probes|.*_c" "$1" | grep -F -v -x "$detours" | LC_ALL=C tr '[:upper:]' '[:lower:]' |
    awk '{ print "entry " $0 "_\nentry " $0 "_f08_\nentry " $0 "_f08ts_" }'
