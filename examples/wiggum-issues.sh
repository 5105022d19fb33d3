#!/usr/bin/env bash
# Takes each open issue with a label to a pull request, under one budget. Give it a clone of its own.
#
#   wiggum-issues.sh PROJECT LABEL DOLLARS
#
#   0 1 * * * $HOME/bin/wiggum-issues.sh $HOME/my-project wiggum 20 >> $HOME/wiggum-issues.log 2>&1
#
# It passes over an issue that has a pull request, even a closed one, and an issue that a stranger wrote.
# The agent must be one that reports its cost.
# Under cron, gh cannot open the keyring of a Mac or a desktop. Set GH_TOKEN, or on a Mac use a LaunchAgent.
set -euo pipefail

[[ $# -eq 3 ]] || { echo "usage: $0 PROJECT LABEL DOLLARS" >&2 && exit 2; }
label=$2 budget=$3
# Cron's PATH is bare. Add the folders that hold wiggum, gh, the agent and your project's tools.
export PATH="$PATH:$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin"
cd "$1"
exec </dev/null

# What is left of the budget, after all that has run in this project since the script began.
began=$(date +%s)
dollars_left() {
    wiggum report --since "$((SECONDS + 60))s" --json | python3 -c '
import json, os, sys
budget, began = map(float, sys.argv[1:])
plans = [plan for plan in json.load(sys.stdin)["plans"] if plan["folder"] == os.getcwd()]
spent = sum(run["cost"] or 0 for plan in plans for run in plan["each_run"] if run["started"] >= began)
print(f"{max(0, budget - spent):.2f}")' "$budget" "$began"
}

gh api 'repos/{owner}/{repo}' >/dev/null ||
    { echo "gh cannot read the repository. If its login is in a keyring, set GH_TOKEN for cron." >&2 && exit 1; }
git pull --quiet --ff-only
pulls=$(gh api --paginate 'repos/{owner}/{repo}/pulls?state=all&per_page=100' --jq '.[] | .head.ref, .body')
has_a_pull_request() {
    grep -Eqi "^wiggum/issue-$1(-plan)?\$|(close[sd]?|fix(e[sd])?|resolve[sd]?|part of):? #$1([^0-9]|\$)" <<<"$pulls"
}

numbers=$(gh api --paginate --method GET 'repos/{owner}/{repo}/issues' -f labels="$label" -f state=open \
    -f direction=asc --jq '.[] | select(.pull_request == null) | .number')

status=0
for number in $numbers; do
    branch=wiggum/issue-$number plan=docs/issue-${number}_plan.md
    if has_a_pull_request "$number"; then
        echo "Issue $number has a pull request already."
        continue
    fi

    # If an earlier night got as far as a plan, its branch has that.
    left=$(dollars_left)
    if [[ $left != 0.00 && ! -e $plan ]] && ! git cat-file -e "$branch:./$plan" 2>/dev/null; then
        wiggum plan "#$number" --plan-file "$plan" --max-cost "$left" || { status=1 && continue; }
        left=$(dollars_left)
    fi
    if [[ $left == 0.00 ]]; then
        echo "The budget is spent. Issue $number and those after it must wait."
        break
    fi
    wiggum execute "$plan" --worktree --branch "$branch" --keep-going --pr --max-cost "$left" || status=1

    # Once the branch has the plan, this copy would only be in the way of the pull that brings it back.
    if git cat-file -e "$branch:./$plan" 2>/dev/null; then rm -f "$plan"; fi
done
exit "$status"
