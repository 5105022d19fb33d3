#!/usr/bin/env bash
# Schedules wiggum-nightly.sh for one project: a crontab entry on Linux, a LaunchAgent on macOS.
# Run it again to change that project's schedule. No other entry is touched.
set -euo pipefail

MINUTES_A_DAY=1440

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
# The job names its shell, so that it is plain which program macOS must be told to let into a guarded folder.
schedule_with_launchd() {
    local label=wiggum.nightly.$id window=${WIGGUM_NIGHTLY_WINDOW:-10} plist domain
    [[ $window =~ ^[0-9]{1,4}$ ]] || fail "WIGGUM_NIGHTLY_WINDOW must be a number of minutes."
    plist=$HOME/Library/LaunchAgents/$label.plist domain=gui/$(id -u)
    mkdir -p "$(dirname "$plist")"
    python3 - "$label" "$hour" "$minute" "$days" "$time" "$window" "$PATH" "$log" \
        /bin/bash "$runner" "$project" "$iterations" >"$plist.new" <<'END'
import plistlib, sys
label, hour, minute, days, time, window, path, log, *command = sys.argv[1:]
spans = [[int(day) for day in part.split("-")] for part in days.replace("*", "0-6").split(",")]
weekdays = sorted({day % 7 for span in spans for day in range(span[0], span[-1] + 1)})
job = {
    "Label": label,
    "ProgramArguments": command,
    "EnvironmentVariables": {"PATH": path, "WIGGUM_NIGHTLY_AT": time, "WIGGUM_NIGHTLY_WINDOW": window},
    "StartCalendarInterval": [{"Weekday": day, "Hour": int(hour), "Minute": int(minute)} for day in weekdays],
    "StandardOutPath": log,
    "StandardErrorPath": log,
}
plistlib.dump(job, sys.stdout.buffer)
END
    mv "$plist.new" "$plist"
    launchctl bootout "$domain/$label" 2>/dev/null || true
    launchctl bootstrap "$domain" "$plist"

    warn_of_a_guarded_folder
    if ((10#$window < MINUTES_A_DAY)); then
        echo "If this Mac is asleep at $time, and for $window minutes more, there is no run that night."
    else
        echo "If this Mac is asleep at $time, the run starts when it wakes."
        trial="launchctl kickstart $domain/$label" # Terminal may read folders that launchd's job may not.
    fi
    echo "To wake it on time, in place of any repeating schedule that 'pmset -g sched' shows:"
    printf '    sudo pmset repeat wake %s %02d:%02d:00\n' "$(pmset_days)" "$hour" "$minute"
}

# The days as pmset spells them. Sunday is both 0 and 7.
pmset_days() {
    local letters=UMTWRFSU day span spans=${days/\*/1-7}
    for day in 1 2 3 4 5 6 7; do
        for span in ${spans//,/ }; do
            if (((${span%-*} <= day && day <= ${span#*-}) || (day == 7 && ${span%-*} == 0))); then
                printf %s "${letters:day:1}"
                break
            fi
        done
    done
}

# Folders are compared by identity, since any of them may be reached through a link, or be typed in another case.
warn_of_a_guarded_folder() {
    local folder=$project guarded
    while [[ -n $folder ]]; do
        for guarded in "$HOME"/{Documents,Desktop,Downloads,"Library/Mobile Documents"} /Volumes; do
            if [[ $folder -ef $guarded ]]; then
                echo "Warning: macOS keeps a LaunchAgent out of $guarded, so the job will fail there," \
                    "though it works from Terminal. Move the project to a folder such as ~/code, and run this again." \
                    "Or give /bin/bash Full Disk Access, in System Settings > Privacy & Security." >&2
                return
            fi
        done
        folder=${folder%/*}
    done
}

case $(uname -s) in
Linux) schedule=schedule_with_cron ;;
Darwin) schedule=schedule_with_launchd ;;
*) fail "only Linux and macOS are supported." ;;
esac

project=$(ask "Project directory" "$PWD")
[[ $project != \~/* ]] || project=$HOME/${project#??}
[[ -d $project ]] || fail "$project is not a directory."
project=$(cd "$project" && env pwd -P) # The shell's own pwd keeps the case that was typed.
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
trial=$(printf '%q %q 3' "$runner" "$project")
"$schedule"

[[ -f $project/.wiggumrc ]] || echo "Warning: $project has no .wiggumrc. Run 'wiggum init' there." >&2
echo "Scheduled $project for $time. Its log is $log"
echo "Try it now: $trial"
