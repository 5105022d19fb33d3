#!/usr/bin/env bash
# A Stop hook for Claude Code. While `wiggum prove` finds a red step or a concern, Claude is sent back to work.
# Copy it to .claude/hooks/ in your project, and put this in .claude/settings.json:
#
#   {"hooks": {"Stop": [{"hooks": [{
#     "type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/wiggum-stop-hook.sh", "timeout": 1800
#   }]}]}}
#
# Its arguments go to `wiggum prove`. MAX_SENT_BACK is how often Claude is sent back for one prompt of yours.
set -euo pipefail

max_sent_back=${MAX_SENT_BACK:-3}
NOT_PROVEN=3 # from wiggum
SEND_BACK=2  # to Claude Code

# wiggum judges the work of its own runs.
[[ -z ${WIGGUM_RUN:-} ]] || exit 0

let_it_stop_and_warn() {
    python3 -c 'import json, sys; print(json.dumps({"systemMessage": sys.stdin.read().strip()}))' <<<"$1"
    exit 0
}

event=$(cat)
field() { python3 -c 'import json, sys; print(json.load(sys.stdin).get(sys.argv[1], ""))' "$1" <<<"$event"; }
session=$(field session_id)
was_sent_back=$(field stop_hook_active)

cd "${CLAUDE_PROJECT_DIR:-.}"
counter=$(git rev-parse --absolute-git-dir)/wiggum-stop-hook-${session//[^[:alnum:]-]/}
sent_back=0
if [[ $was_sent_back == True && -f $counter ]]; then
    sent_back=$(<"$counter")
fi
rm -f "$counter"

status=0
output=$(wiggum prove "$@" 2>&1 </dev/null) || status=$?
[[ $status -ne 0 ]] || exit 0
findings=$(tail -c 8000 <<<"$output")

# Claude cannot mend a missing base or a missing verify step.
if [[ $status -ne $NOT_PROVEN || $output == *$'\nGrade: unchecked'* ]]; then
    let_it_stop_and_warn "wiggum prove could not judge the work:"$'\n'"$findings"
fi
if ((sent_back >= max_sent_back)); then
    let_it_stop_and_warn "The work is still not proven, and Claude was sent back $sent_back time(s):"$'\n'"$findings"
fi

echo $((sent_back + 1)) >"$counter"
cat >&2 <<END
wiggum prove does not accept the work yet:

$findings

Mend the cause. Do not weaken, skip or delete a check or a test.
If the user asked for what a concern describes, leave it, and tell them so.
END
exit "$SEND_BACK"
