# MPE's library names and compiler commands. A name with -MPI belongs to one MPI, and the plain
# name to the one installed last.
install -m 644 "$COMMON/anchor-MANUAL.o" "$lib/libmpelog-anchor-manual.o"
install -m 644 "$COMMON/anchor-ECHO.o" "$lib/libmpelog-anchor-echo.o"
for ending in "-$MPI_NAME" ""; do
    library_name "lmpe$ending" libmpelog-anchor.o
    library_name "mpe$ending" libmpelog-anchor-manual.o
    library_name "tmpe$ending" libmpelog-anchor-echo.o
done
# Fortran's calls reach the logging library with no help.
rm -f "$lib/libmpe_f2cmpi.a"
printf '!<arch>\n' >"$lib/libmpe_f2cmpi.a"

install -m 644 "$MPI_BUILD/libmpe_null.a" "$lib/libmpe_null-$MPI_NAME.a"
ln -sf "libmpe_null-$MPI_NAME.a" "$lib/libmpe_null.a"
install -m 644 "$COMMON/libmpe_nompi_null.a" "$lib"

install -m 755 "$COMMON/libmpelog-nompi.so.$ABI" "$lib"
install -m 644 "$COMMON/libmpelog-nompi.a" "$lib/libmpe_nompi.a"
ln -sf "libmpelog-nompi.so.$ABI" "$lib/libmpe_nompi.so"

# Usage: compiler_command NAME MPI_COMPILER EXAMPLE_SOURCE
compiler_command() {
    found=$(command -v "$2" || printf '%s' "$2")
    # Quoted for the shell, and then for sed.
    found=$(printf '%s\n' "$found" | sed -e "s/'/'\\\\''/g" -e 's/[\\&|]/\\&/g')
    rm -f "$root/bin/$1.$MPI_NAME"
    sed -e "s|@NAME@|$1|" -e "s|@MPI@|$MPI_NAME|" -e "s|@EXAMPLE@|$3|" -e "s|@COMPILER@|'$found'|" \
        tools/mpecc/mpecc.in >"$root/bin/$1.$MPI_NAME"
    chmod 755 "$root/bin/$1.$MPI_NAME"
    ln -sf "$1.$MPI_NAME" "$root/bin/$1"
}
compiler_command mpecc "$MPICC" app.c
compiler_command mpefc "$(sh tools/build/mpi-command.sh mpifort || echo mpifort)" app.f
