# shellcheck shell=bash
# The start of every scripted agent. It records the call, and defines what a test's script may use.

call=$(($(wc -l <"$RIG/calls") + 1))
set -o noclobber # Two workers must not take the same number.
until { : >"$RIG/argv-$call"; } 2>/dev/null; do call=$((call + 1)); done
set +o noclobber
printf '%s\t%s\n' "$WIGGUM_PHASE" "${WIGGUM_TASK:0:200}" >>"$RIG/calls"
printf '%s\n' "$@" >"$RIG/argv-$call"
cat >"$RIG/prompt-$call"

# tick [TITLE [MARK]]: mark the task in hand, or the one whose title starts so.
tick() {
    local text title=${1:-$WIGGUM_TASK}
    IFS= read -r -d '' text <"$WIGGUM_PLAN"
    [[ $text == *"[ ] $title"* ]] || return 0
    local before=${text%%"[ ] $title"*}
    printf '%s' "${before}[${2:-x}]${text:${#before}+3}" >"$WIGGUM_PLAN"
}

# edit SED-SCRIPT [FILE]
edit() {
    local file=${2:-$WIGGUM_PLAN}
    sed "$1" "$file" >"$RIG/edited-$$" && cat "$RIG/edited-$$" >"$file"
}

tick_all() { edit 's/\[ \]/[x]/'; }

# work: write a file named after the task's first word, and tick the task.
work() {
    echo "$WIGGUM_TASK" >>"${WIGGUM_TASK%% *}.txt"
    tick "$WIGGUM_TASK"
}

# once NAME: true the first time only.
once() { mkdir "$RIG/once-$1" 2>/dev/null; }

# hold NAME: tell the test that this point is reached, and wait for it to say go.
hold() {
    echo $$ >"$RIG/$1.pid"
    : >"$RIG/$1.reached"
    until [[ -e $RIG/$1.go ]]; do sleep 0.02; done
}

# For a script that stands in for Claude Code. Each prints the events of one ending, and exits.
opened() { echo "{\"type\":\"system\",\"subtype\":\"init\",\"session_id\":\"session-$call\"}"; }

reply() {
    echo '{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Bash","input":{"command":"make"}}]}}'
    echo "{\"type\":\"result\",\"is_error\":false,\"result\":\"${1:-Done.}\",\
\"model_usage_since_last_result\":{\"m\":{\"inputTokens\":1000,\"costUSD\":0.25}}}"
    [[ -n ${LINGER:-} ]] || exit 0
}

fail() {
    echo "{\"type\":\"assistant\",\"error\":\"$1\"}"
    echo "{\"type\":\"result\",\"is_error\":true,\"result\":\"${2:-$1}\"}"
    exit 1
}

# limit SECONDS: a usage limit that resets so far ahead.
limit() {
    echo "{\"type\":\"rate_limit_event\",\"rate_limit_info\":{\"status\":\"rejected\",\"resetsAt\":$(($(date +%s) + $1))}}"
    fail rate_limit "You've hit your limit"
}
