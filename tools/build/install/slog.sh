# Sourced by install.sh.
install -m 755 "$COMMON/libslog.so.$ABI" "$lib"
ln -sf "libslog.so.$ABI" "$lib/libslog.so"
install -m 644 "$COMMON/libslog.a" "$lib"
pkg_config_file slog "The SLOG-1 interface over mpelog's logs, with no MPI" "-ldl -pthread"
