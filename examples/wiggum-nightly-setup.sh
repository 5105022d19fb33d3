#!/usr/bin/env bash
# Schedules wiggum-nightly.sh for one project: a crontab entry on Linux, a LaunchAgent on macOS.
# Run it again to change that project's schedule. No other entry is touched.
set -euo pipefail

fail() {
    echo "Error: $*" >&2
    exit 1
}

# ask QUESTION DEFAULT
ask() {
    local answer
    printf '%s [%s]: ' "$1" "$2" >&2
    IFS= read -r answer || [[ -n $answer ]] || fail "stdin has no answer, so nothing was scheduled."
    answer=${answer%$'\r'}
    printf '%s\n' "${answer:-$2}"
}

# One word for sh, in a crontab. Cron reads % as a line break, and some crons read \\ as one backslash.
cron_quote() {
    printf "'%s'" "$(printf '%s\n' "$1" | sed -e "s/'/'\"'\"'/g" -e "s/\\\\/\\\\''/g" -e 's/%/\\%/g')"
}

schedule_with_cron() {
    local table tag="# wiggum-nightly $id" entry
    command -v crontab >/dev/null || fail "crontab is not installed."
    if ! table=$(LC_ALL=C crontab -l 2>"$state/error"); then
        [[ ! -s $state/error ]] || grep -qiE 'no crontab|no such file' "$state/error" ||
            fail "cannot read your crontab: $(cat "$state/error")"
    fi
    rm "$state/error"
    printf '%s\n' "$PATH" >"$state/$id.path" # Cron limits the length of a line.
    entry="$minute $hour * * $days PATH=\"\$(cat $(cron_quote "$state/$id.path"))\" WIGGUM_NIGHTLY_AT=$time"
    entry+=" $(cron_quote "$runner") $(cron_quote "$project") $iterations >>$(cron_quote "$log") 2>&1 $tag"
    {
        [[ -z $table ]] || printf '%s\n' "$table" | { grep -av " $tag\$" || true; }
        printf '%s\n' "$entry"
    } | crontab -
}

# A LaunchAgent runs in the desktop session, where the agent can read its login from the keychain.
schedule_with_launchd() {
    local label=wiggum.nightly.$id plist domain
    plist=$HOME/Library/LaunchAgents/$label.plist domain=gui/$(id -u)
    mkdir -p "$(dirname "$plist")"
    python3 - "$label" "$hour" "$minute" "$days" "$time" "$PATH" "$log" "$runner" "$project" "$iterations" \
        >"$plist.new" <<'END'
import plistlib, sys
label, hour, minute, days, time, path, log, *command = sys.argv[1:]
spans = [[int(day) for day in part.split("-")] for part in days.replace("*", "0-6").split(",")]
weekdays = sorted({day % 7 for span in spans for day in range(span[0], span[-1] + 1)})
job = {
    "Label": label,
    "ProgramArguments": command,
    "EnvironmentVariables": {"PATH": path, "WIGGUM_NIGHTLY_AT": time},
    "StartCalendarInterval": [{"Weekday": day, "Hour": int(hour), "Minute": int(minute)} for day in weekdays],
    "StandardOutPath": log,
    "StandardErrorPath": log,
}
plistlib.dump(job, sys.stdout.buffer)
END
    mv "$plist.new" "$plist"
    launchctl bootout "$domain/$label" 2>/dev/null || true
    launchctl bootstrap "$domain" "$plist"
}

case $(uname -s) in
Linux) schedule=schedule_with_cron ;;
Darwin) schedule=schedule_with_launchd ;;
*) fail "only Linux and macOS are supported." ;;
esac

project=$(ask "Project directory" "$PWD")
[[ $project != \~/* ]] || project=$HOME/${project#??}
[[ -d $project ]] || fail "$project is not a directory."
project=$(cd "$project" && pwd -P)
[[ $project$HOME != *$'\n'* ]] || fail "a path with a line break cannot be scheduled."
time=$(ask "Start time, as HH:MM" 01:00)
[[ $time =~ ^([01]?[0-9]|2[0-3]):[0-5][0-9]$ ]] || fail "'$time' is not a time such as 01:00."
hour=$((10#${time%:*})) minute=$((10#${time#*:}))
days=$(ask "Days: * for all, or numbers such as 1-5 or 0,6, with 0 for Sunday" "*")
[[ $days =~ ^(\*|[0-7](-[0-7])?(,[0-7](-[0-7])?)*)$ ]] || fail "'$days' is not a list of days such as 1-5."
for span in ${days//[,*]/ }; do
    ((${span%-*} <= ${span#*-})) || fail "the days '$span' run backwards. Write 5-7,1 for Friday to Monday."
done
iterations=$(ask "Iteration limit" 10)
[[ $iterations =~ ^[1-9][0-9]{0,5}$ ]] || fail "'$iterations' is not a whole number, 1 or more."

id=$(printf '%s' "$project" | cksum | tr -d ' \t')
state=$HOME/.wiggum/nightly runner=$HOME/bin/wiggum-nightly.sh
log=$state/$id.log
mkdir -p "$state" "$HOME/bin"
if [[ ! -e $runner ]]; then # An installed runner may hold your own brief.
    cp "$(dirname "$0")/wiggum-nightly.sh" "$runner"
    chmod +x "$runner"
fi
"$schedule"

[[ -f $project/.wiggumrc ]] || echo "Warning: $project has no .wiggumrc. Run 'wiggum init' there." >&2
echo "Scheduled $project for $time. Its log is $log"
printf 'Try it now: %q %q 3\n' "$runner" "$project"
