# Sourced by run: takes steps, goes on after a failure, and counts the tests.
passed=0
failed=0
output=$(mktemp)
trap 'rm "$output"' EXIT

# A step counts as the tests that it reports, or else as one.
step() {
    printf '\n== %s (at %d s)\n' "$*" "$SECONDS"
    "$@" 2>&1 | tee "$output"
    local status=${PIPESTATUS[0]} good bad
    read -r good bad < <(awk '/^[0-9]+ passed, [0-9]+ failed$/ { good += $1; bad += $3 }
                              END { print good + 0, bad + 0 }' "$output")
    if ((status != 0 && bad == 0)); then
        bad=1
    elif ((good + bad == 0)); then
        good=1
    fi
    passed=$((passed + good))
    failed=$((failed + bad))
}

sum_up() {
    printf '\n%d passed, %d failed\n' "$passed" "$failed"
    ((failed == 0))
}
