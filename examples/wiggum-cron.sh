#!/usr/bin/env bash
# Sends one prompt from cron, in a session that carries on from day to day.
# Copy it, and edit the three marked places. Try it as cron will run it:
#
#   env -i HOME="$HOME" ~/bin/wiggum-cron.sh
#
# Then add it with `crontab -e`:
#
#   0 9 * * * $HOME/bin/wiggum-cron.sh >> $HOME/wiggum-cron.log 2>&1
set -euo pipefail

# EDIT 1: the folders that hold wiggum, the agent, node and your project's tools.
export PATH="$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin"

# EDIT 2: a credential, on macOS only. Cron cannot open the keychain there.
# export CLAUDE_CODE_OAUTH_TOKEN="from 'claude setup-token'"

# EDIT 3: the project and the prompt.
project="$HOME/my-project"
prompt="Add a line to STANDUP.md that sums up the commits since you last did so."

cd "$project"
exec wiggum run --session-file "$HOME/.wiggum-cron-session" --permission-mode auto "$prompt" </dev/null
