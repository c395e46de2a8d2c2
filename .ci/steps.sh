# Sourced by run: takes steps, goes on after a failure, and counts the tests.
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# A step counts as the tests that it reports, or else as one.
step() {
    local output status
    output=$(mktemp -p "$scratch")
    printf '\n== %s (at %d s)\n' "$*" "$SECONDS"
    "$@" 2>&1 | tee "$output"
    status=${PIPESTATUS[0]}
    awk -v status="$status" '/^[0-9]+ passed, [0-9]+ failed$/ { good += $1; bad += $3 }
        END { print (status || good + bad ? good + 0 : 1), (status && !bad ? 1 : bad + 0) }' \
        "$output" >>"$scratch/counts"
}

# These run one at a time, in the background and with a low priority. Their output comes last.
step_in_gaps() {
    step flock "$scratch/gaps" nice -n 15 "$@" >"$(mktemp -p "$scratch" gap.XXXXXX)" &
}

sum_up() {
    wait
    cat "$scratch"/gap.*
    awk '{ good += $1; bad += $2 } END { printf "\n%d passed, %d failed\n", good, bad; exit bad > 0 }' \
        "$scratch/counts"
}
