#!/usr/bin/env bash
# Plans a maintenance sweep of one project, and executes the plan. Edit the brief below to suit you.
#
#   wiggum-nightly.sh PROJECT [MAX-ITERATIONS]
#
# If WIGGUM_NIGHTLY_AT (HH:MM) is set, this runs only within WIGGUM_NIGHTLY_WINDOW minutes (10) after that time.
# On a Mac the setup makes that a whole day, since launchd starts a missed job only when the machine wakes.
set -euo pipefail

fail() {
    echo "Error: $*" >&2
    exit 1
}

minutes() { echo $((10#${1%:*} * 60 + 10#${1#*:})); }

[[ $# == [12] ]] || fail "usage: wiggum-nightly.sh PROJECT [MAX-ITERATIONS]"
[[ -d $1 ]] || fail "$1 is not a directory."
iterations=${2:-30} slot=${WIGGUM_NIGHTLY_AT:-} window=${WIGGUM_NIGHTLY_WINDOW:-10}
[[ $iterations =~ ^[1-9][0-9]{0,5}$ ]] || fail "the iteration limit must be a whole number, 1 or more."
[[ $window =~ ^[0-9]{1,4}$ ]] || fail "WIGGUM_NIGHTLY_WINDOW must be a number of minutes."

if [[ -n $slot ]]; then
    [[ $slot =~ ^([01]?[0-9]|2[0-3]):[0-5][0-9]$ ]] || fail "WIGGUM_NIGHTLY_AT must be HH:MM."
    late=$((($(minutes "$(date +%H:%M)") - $(minutes "$slot") + 1440) % 1440))
    if ((late > 10#$window)); then
        echo "The $slot slot passed $late minutes ago, so there is no run."
        exit 0
    fi
fi

export PATH="$PATH:$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin"
ls -- "$1" >/dev/null 2>&1 ||
    fail "cannot read $1. On a Mac, move it out of Documents, Desktop or Downloads: see 'wiggum help running'."
cd "$1"
name=docs/nightly-$(date +%Y-%m-%d)
mkdir -p docs

# A second run on the same day carries on with the first one's plan.
if [[ ! -s ${name}_plan.md ]]; then
    cat >"$name.md" <<'END'
# Nightly sweep

Find the few small changes that would help this project most: real bugs, behaviour with no test,
documents that no longer match the code. Take open issues first, if the repository lists any.
Add no feature or dependency, and change no public interface. Plan five tasks at most.
END
    # With no --plan-file, the plan would go to stdout, since that is a log and not a terminal.
    wiggum plan "$name.md" --plan-file "${name}_plan.md"
fi
exec wiggum execute "${name}_plan.md" --max-iterations "$iterations"
