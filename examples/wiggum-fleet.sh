#!/usr/bin/env bash
# Spreads plans over machines with GNU parallel, and brings each result back as a git branch.
#
#   wiggum-fleet.sh HOST[,HOST...] PLAN... [-- OPTIONS FOR EXECUTE]
#
# Each plan starts from this repository's HEAD, so commit the plans and .wiggumrc first. A host needs
# ssh with no password, git, wiggum and a logged-in agent. It takes one plan at a time; name it twice for two.
set -euo pipefail

fail() {
    echo "Error: $*" >&2
    exit 1
}

# Runs on the host, with the repository on stdin and the result on stdout. Unfinished work stays there.
# shellcheck disable=SC2016
export ON_HOST='set -eu
PATH=$PATH:$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin
mkdir -p "$HOME/.wiggum/fleet"
work=$(mktemp -d "$HOME/.wiggum/fleet/job.XXXXXX")
cat >"$work/bundle"
git -c advice.detachedHead=false clone --quiet "$work/bundle" "$work/repo" >&2
cd "$work/repo/$1"
git config user.name "$2"
git config user.email "$3"
shift 3
status=0
wiggum execute "$@" </dev/null >&2 || status=$?
git bundle create "$work/bundle" HEAD >/dev/null 2>&1
cat "$work/bundle"
if [ $status = 0 ] && [ -z "$(git status --porcelain)$(git branch --no-merged)" ]; then
    rm -rf "$work"
else
    echo "The run, and any work that is not in the result, stay in $PWD" >&2
fi
exit $status'

quote() { printf "'%s' " "$(printf '%s\n' "$1" | sed "s/'/'\"'\"'/g")"; }

# fetch BUNDLE BRANCH: one at a time, since an older git may die when another fetch adds a pack beside it.
fetch() {
    local status=0
    until mkdir "$WORK/fetching" 2>/dev/null || [[ ! -d $WORK ]]; do sleep 0.1; done
    git fetch --quiet "$1" "HEAD:refs/heads/$2" || status=$?
    rmdir "$WORK/fetching"
    return "$status"
}

# one SLOT NUMBER PLAN
one() {
    local hosts host word command="" status=0 result=$WORK/$2.bundle branch
    IFS=, read -ra hosts <<<"$HOSTS"
    host=${hosts[$1 - 1]}
    branch=wiggum/fleet-$STAMP/$2-$(printf '%s' "$(basename "$3" .md)" | tr -c 'A-Za-z0-9_' -)
    for word in sh -c "$ON_HOST" sh "$(git rev-parse --show-prefix)" "$(git config user.name)" "$(git config user.email)"; do
        command+=$(quote "$word")
    done
    # shellcheck disable=SC2029  # the command is quoted for the host's shell above
    ssh -o BatchMode=yes -- "$host" "$command $OPTIONS -- $(quote "$3")" <"$WORK/start.bundle" >"$result" || status=$?
    if [[ -s $result ]] && fetch "$result" "$branch"; then
        echo "exit $status on $host; the result is on the branch $branch"
    else
        echo "exit $status on $host; nothing came back"
        status=1
    fi
    return "$status"
}

[[ $# -ge 2 ]] || fail "usage: wiggum-fleet.sh HOST[,HOST...] PLAN... [-- OPTIONS FOR EXECUTE]"
[[ $(parallel --version 2>/dev/null) == "GNU parallel"* ]] || fail "this needs GNU parallel."
git config user.email >/dev/null || fail "git has no identity here. Set user.name and user.email."
HOSTS=$1 OPTIONS="" plans=()
shift
while [[ $# -gt 0 && $1 != -- ]]; do
    git cat-file -e "HEAD:./$1" 2>/dev/null || fail "$1 is not committed here. Give its path from this directory."
    git diff --quiet HEAD -- "$1" || fail "$1 has changes that are not committed."
    plans+=("$1")
    shift
done
[[ ${#plans[@]} -gt 0 ]] || fail "name a plan."
for word in "${@:2}"; do OPTIONS+=$(quote "$word"); done

WORK=$(mktemp -d) STAMP=$(date +%Y%m%d-%H%M%S)
trap 'rm -rf "$WORK"' EXIT
git bundle create "$WORK/start.bundle" HEAD 2>/dev/null
IFS=, read -ra hosts <<<"$HOSTS"
export HOSTS OPTIONS WORK STAMP PARALLEL_SHELL=$BASH
export -f fetch one quote
printf '%s\0' "${plans[@]}" | parallel --null --jobs "${#hosts[@]}" --tag --line-buffer one '{%}' '{#}' '{}'
