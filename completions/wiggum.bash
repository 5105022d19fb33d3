# Written by completions/generate.py. Do not edit.
_wiggum() {
    local word=${COMP_WORDS[COMP_CWORD]} words="" flags=""
    case ${COMP_WORDS[1]} in
    report) flags="-h --help --since --json --markdown --html" ;;
    show) flags="-h --help" ;;
    note) flags="-h --help --task" ;;
    accept) flags="-h --help --all" ;;
    undo) flags="-h --help -m --message --dependents" ;;
    plan) flags="-h --help --plan-file --no-feedback --trust-issue --force --agent --model --effort --permission-mode --fallback --verbose --idle-timeout --agent-timeout --max-wait --max-cost --max-tokens --max-time --max-quota --extra-usage --allow-sleep" ;;
    execute) flags="-h --help --dry-run --summary-file --task --pr --update-docs --branch -b --background --at --agent --model --effort --permission-mode --fallback --verbose --idle-timeout --agent-timeout --max-wait --max-cost --max-tokens --max-time --max-quota --extra-usage --allow-sleep --max-validation-retries --max-retries --verify-timeout --no-verify --no-commit --adopt --in-place --session --benchmark --worktree --proof --max-iterations --iterations --keep-going --escalate --review --skip-optional --jobs -j" ;;
    init) flags="-h --help -y --yes --agent --keep-config" ;;
    status) flags="-h --help --json" ;;
    watch) flags="-h --help --timeout --kill-on-timeout --poll-interval --heartbeat --tail --chain --here" ;;
    top) flags="-h --help --json --live --host" ;;
    pause) flags="-h --help" ;;
    resume) flags="-h --help" ;;
    kill) flags="-h --help" ;;
    lint) flags="-h --help" ;;
    explain) flags="-h --help --explain-file --agent --model --effort --permission-mode --fallback --verbose --idle-timeout --agent-timeout --max-wait --max-cost --max-tokens --max-time --max-quota --extra-usage --allow-sleep" ;;
    chain) flags="-h --help --queue --independent --update-docs --branch -b --background --at --agent --model --effort --permission-mode --fallback --verbose --idle-timeout --agent-timeout --max-wait --max-cost --max-tokens --max-time --max-quota --extra-usage --allow-sleep --max-validation-retries --max-retries --verify-timeout --no-verify --no-commit --adopt --in-place --session --benchmark --worktree --proof --max-iterations --iterations --keep-going --escalate --review --skip-optional --jobs -j" ;;
    pr) flags="-h --help --fix --wait --update-docs --branch -b --background --at --agent --model --effort --permission-mode --fallback --verbose --idle-timeout --agent-timeout --max-wait --max-cost --max-tokens --max-time --max-quota --extra-usage --allow-sleep --max-validation-retries --max-retries --verify-timeout --no-verify --no-commit --adopt --in-place --session --benchmark --worktree --proof --max-iterations --iterations --keep-going --escalate --review --skip-optional --jobs -j" ;;
    check) flags="-h --help --agent --model --effort --permission-mode --fallback --verbose --idle-timeout --agent-timeout --max-wait --max-cost --max-tokens --max-time --max-quota --extra-usage --allow-sleep --max-validation-retries --max-retries --verify-timeout --no-commit --adopt --in-place" ;;
    prove) flags="-h --help --accept --json --verify-timeout --in-place" ;;
    docs) flags="-h --help -i -o --agent --model --effort --permission-mode --fallback --verbose --idle-timeout --agent-timeout --max-wait --max-cost --max-tokens --max-time --max-quota --extra-usage --allow-sleep --max-validation-retries --max-retries --verify-timeout --no-verify --no-commit --adopt --in-place" ;;
    run) flags="-h --help -f --prompts-file --delimiter --session-file --new-session --agent --model --effort --permission-mode --fallback --verbose --idle-timeout --agent-timeout --max-wait --max-cost --max-tokens --max-time --max-quota --extra-usage --allow-sleep" ;;
    ralph) flags="-h --help -f --prompt-file --file --prompt-template --min-iterations --max-iterations --completion-promise --abort-promise -t --tasks --task-promise --rotation --last-activity-timeout --stream --no-stream --verbose-tools --no-plugins --allow-all --no-allow-all --questions --no-questions -v --version --status --add-context --clear-context --list-tasks --add-task --remove-task -b --background --at --agent --model --effort --permission-mode --fallback --verbose --idle-timeout --agent-timeout --max-wait --max-cost --max-tokens --max-time --max-quota --extra-usage --allow-sleep --max-validation-retries --max-retries --verify-timeout --no-verify --no-commit --adopt --in-place --session --benchmark --worktree --proof --stall-iterations" ;;
    loop) flags="-h --help --max-iterations --items-per-iteration --reflect-every --commit-every --reflect-instructions --archived --all -y --yes -b --background --at --agent --model --effort --permission-mode --fallback --verbose --idle-timeout --agent-timeout --max-wait --max-cost --max-tokens --max-time --max-quota --extra-usage --allow-sleep --max-validation-retries --max-retries --verify-timeout --no-verify --no-commit --adopt --in-place --session --benchmark --worktree --proof --stall-iterations" ;;
    doctor) flags="-h --help --agent --fallback --permission-mode --run --defaults --all" ;;
    help) flags="-h --help" ;;
    esac
    case $COMP_CWORD:${COMP_WORDS[COMP_CWORD - 1]} in
    1:*) words="report show note accept undo plan execute init status watch top pause resume kill lint explain chain pr check prove docs run ralph loop doctor help" flags="--help --version" ;;
    2:init) words="next astro python node deno go rust gradle maven dotnet ruby php elixir swift cmake bash" ;;
    2:loop) words="start resume stop status list archive clean cancel nuke" ;;
    2:help) words="start plans proof running morning safety copy agents github loops configuration upgrading files events performance architecture init install supervision spending parallel scheduling secrets suites config migrating exit-codes" ;;
    *:--agent) words="claude codex opencode pi gemini copilot" ;;
    *:--effort) words="low medium high xhigh max" ;;
    *:--permission-mode) words="acceptEdits auto bypassPermissions default dontAsk plan" ;;
    *:--session) words="fresh continue" ;;
    *:--proof) words="on strict warn off" ;;
    esac
    [[ $word != -* ]] || words=$flags
    # shellcheck disable=SC2207  # the bash of macOS has no mapfile
    COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _wiggum wiggum
