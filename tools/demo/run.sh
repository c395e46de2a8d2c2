#!/bin/sh
# Usage: run.sh BUILD_DIRECTORY MPI_NAME
# Links the example with the library, runs it on 4 ranks and prints its statistics.
set -eu
build=$1
demo=$build/demo

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

launch=$(sh tools/build/mpi-command.sh mpiexec)
if [ "$2" = openmpi ]; then
    launch="$launch --oversubscribe"
    if [ "$(id -u)" = 0 ]; then
        launch="$launch --allow-run-as-root"
    fi
fi

mkdir -p "$demo"
rm -f "$demo/heat.slog"
show $MPICC -O2 tools/demo/heat.c -o "$demo/heat" -I"$build/include" -L"$build/lib" \
    -Wl,-rpath,"$(cd "$build/lib" && pwd)" -lmpelog
show env MPE_LOGFILE_PREFIX="$demo/heat" $launch -n 4 "$demo/heat"
show "$build/bin/mpelog" stats "$demo/heat.slog"
