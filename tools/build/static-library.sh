#!/bin/sh
# Usage: static-library.sh ARCHIVE VERSION_SCRIPT OBJECT...
# Makes an archive that offers the names which the version script exports, and no others.
# They are weak, so that a program may bring its own MPI_Init.
set -eu
archive=$1
script=$2
shift 2
whole=${archive%.a}.o
public=${archive%.a}.public

pattern=$(sed -n 's/^ *\([A-Za-z_][A-Za-z_*]*\);$/^\1$/p' "$script" | sed 's/\*/.*/')
$LD -r "$@" -o "$whole"
$NM --defined-only --extern-only -P "$whole" | cut -d ' ' -f 1 | grep -e "$pattern" >"$public"
$OBJCOPY --keep-global-symbols="$public" --weaken-symbols="$public" "$whole"
rm -f "$archive"
$AR qcs "$archive" "$whole"
