# Sourced by install.sh.
mkdir -p "$root/share/man/man1" "$root/share/bash-completion/completions"
install -m 644 "$COMMON"/manual/*.1 "$root/share/man/man1"
install -m 644 "$COMMON/manual/completion.bash" "$root/share/bash-completion/completions/mpelog"
