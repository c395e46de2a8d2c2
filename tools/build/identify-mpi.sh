#!/bin/sh
# Prints the name and version of the MPI behind $MPICC, and a tag that tells installations apart.
# Prints nothing if there is no such MPI.
header=$(echo '#include <mpi.h>' | $MPICC -E -dD -x c - 2>/dev/null) || exit 0

location=$(printf '%s\n' "$header" | sed -n 's/^# *[0-9]* "\(.*\/mpi\.h\)".*/\1/p' | head -n 1)
tag=$({ readlink -f "$location" && cat "$location"; } | cksum | cut -d ' ' -f 1)

printf '%s\n' "$header" | awk -v tag="$tag" '
    $1 == "#define" { gsub(/[^A-Za-z0-9.]/, "", $3); macro[$2] = $3 }
    function found(name, version) { printf "%s %s %08x\n", name, version, tag; exit }
    END {
        if ("OPEN_MPI" in macro)
            found("openmpi", macro["OMPI_MAJOR_VERSION"] "." macro["OMPI_MINOR_VERSION"] "." \
                  macro["OMPI_RELEASE_VERSION"])
        # These also define MPICH_VERSION.
        if ("I_MPI_VERSION" in macro) found("intelmpi", macro["I_MPI_VERSION"])
        if ("MVAPICH_VERSION" in macro) found("mvapich", macro["MVAPICH_VERSION"])
        if ("MVAPICH2_VERSION" in macro) found("mvapich", macro["MVAPICH2_VERSION"])
        if ("MPICH_VERSION" in macro) found("mpich", macro["MPICH_VERSION"])
        found("mpi", macro["MPI_VERSION"] "." macro["MPI_SUBVERSION"])
    }'
