#!/bin/sh
# Usage: mpi-soname.sh SCRATCH_FILE
# Prints the soname of the library that gives $MPICC's programs PMPI_Init; nothing if it is static.
set -eu
export LC_ALL=C
probe=$1
trap 'rm -f "$probe"' EXIT

printf '#include <mpi.h>\nint main(void) { return PMPI_Init(0, 0); }\n' |
    $MPICC -x c - -x none -o "$probe" -Wl,--trace-symbol=PMPI_Init 2>&1 |
    sed -n 's/^\([^:]*: \)\{0,1\}\(.*\): \(shared \)\{0,1\}definition of PMPI_Init.*/\2/p' |
    head -n 1 | while read -r library; do
    objdump -p "$library" 2>/dev/null | awk '$1 == "SONAME" { print $2 }'
done
