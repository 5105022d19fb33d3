"""The one command: from a sentence to a proven branch."""

import json
import os
import signal

import pytest

from rig.project import until
from rig.terminal import Terminal

ASK = "Add dark mode"
PLAN = "docs/add-dark-mode_plan.md"
BRANCH = "wiggum/add-dark-mode-plan"
DRAFT = """cat <<'END'
# Dark

- [ ] 1.1 Add it
  - Check: `test -f 1.1.txt`
- [ ] 1.2 Tell of it
  - Acceptance: told.
END"""
DECISIONS = "printf '## Open decisions\\n\\n- Grey, or black?\\n'"
NONE = "printf '## Open decisions\\n\\nNone.\\n'"
STALL_ONCE = "if [[ $WIGGUM_TASK == 1.2* ]] && once stop; then echo '<blocked>Where?</blocked>'; else work; fi"


def set_up(project, *config, **phases):
    return project.setup(
        None,
        "verify = ! grep -rq broken --include=*.txt .",
        *config,
        **{"plan": DRAFT, "feedback": DECISIONS, **phases},
    )


def implemented(project):
    return [task[:3] for phase, task in project.calls if phase == "implement"]


def test_it_plans_shows_and_executes_on_a_branch_that_merges_as_told(project):
    start = set_up(project).git("rev-parse", "HEAD")

    ran = project.ok(ASK)

    assert project.phases == ["plan", "feedback", "implement", "implement"]
    shown = ran.err.partition("WIGGUM EXECUTE MODE")[0]
    for part in ("1. 1.1 Add it", "Check: test -f 1.1.txt", "verify: ! grep", "Grey, or black?"):
        assert part in shown
    assert "Grey, or black?" in project.prompts("implement")[0]
    assert (project.git("rev-parse", "HEAD"), project.git("branch", "--show-current"), project.dirty) == (
        start,
        "main",
        "",
    )
    assert "Move it away" not in ran
    assert "1.2.txt" in project.shell(ran.err.split("To see it first: ")[1].split("\n")[0]).out
    assert "1.1 Add it" in project.ok("report").out
    assert "+1.1 Add it" in project.ok("show", PLAN, "1.1").out
    assert project.status(PLAN)["tasks"]["done"] == 2
    assert project.shell(ran.err.split("Take it with: ")[1].split("\n")[0]).code == 0
    assert project.read(PLAN).count("[x]") == 2


def test_the_commands_of_the_ending_take_a_branchs_name_as_text(project):
    ran = set_up(project).ok(ASK, "--worktree", "--branch", "tom's&$(dark)")

    assert "1.2.txt" in project.shell(ran.err.split("To see it first: ")[1].split("\n")[0]).out
    assert project.shell(ran.err.split("Take it with: ")[1].split("\n")[0]).code == 0
    assert project.read(PLAN).count("[x]") == 2


@pytest.mark.parametrize(
    "words",
    [
        ["exectue", "plan.md"],
        ["execute plan.md"],
        ["exécute"],
        ["issue.md"],
        ["docs/my plan"],
        ["add", "dark", "mode"],
        [ASK, "twice"],
        ["--yes"],
        ["sentence", ASK],
    ],
    ids=" ".join,
)
def test_what_is_no_sentence_costs_nothing(project, words):
    set_up(project).write("issue.md", "Do it.\n")

    assert project.run(*words).error.startswith("Error: ")
    assert project.calls == []


def test_options_may_come_first_and_a_sentence_needs_no_spaces_in_japanese(project):
    set_up(project).ok("--no-feedback", "ダークモードを追加")

    assert project.phases == ["plan", "implement", "implement"]


def test_what_would_stop_the_run_stops_it_before_the_planning(project):
    set_up(project)

    assert "invalid --at" in project.run(ASK, "--at", "teatime").error
    assert "cannot go with --no-commit" in project.run(ASK, "--pr", "--no-commit").error
    assert "cannot be the name of a branch" in project.run(ASK, "--branch", "a..b").error
    assert project.calls == []


def test_after_a_stop_the_same_command_carries_on(project):
    set_up(project, implement=STALL_ONCE)
    assert project.run(ASK).code == 4
    assert "To carry on: wiggum 'Add dark mode'" in project.ok("note", "In the README")

    ran = project.ok(ASK)

    assert f"Carrying on with {PLAN}" in ran
    assert (project.phases.count("plan"), implemented(project)) == (1, ["1.1", "1.2", "1.2"])
    calls = project.calls
    project.ok(ASK)
    project.ok("execute", PLAN, "--worktree")
    assert "add --worktree" in project.run("execute", PLAN).error
    assert (project.calls, project.dirty) == (calls, "")


NEEDS_LIB = "if [[ $WIGGUM_TASK == 1.2* && ! -e lib.txt ]]; then echo '<blocked>No lib.</blocked>'; else work; fi"


@pytest.mark.parametrize("added", ["lib.txt", "--all"], ids=["one file", "the plan too"])
def test_it_then_has_what_the_user_has_committed_meanwhile(project, added):
    set_up(project, implement=NEEDS_LIB)
    assert project.run(ASK).code == 4
    project.write("lib.txt", "mine\n")
    project.git("add", added)
    project.git("commit", "--quiet", "--message", "Add the lib")

    project.ok(ASK)

    project.git("merge", "--ff-only", BRANCH)
    assert (project.read(PLAN).count("[x]"), project.dirty) == (2, "")
    assert "lib.txt" not in project.ok("show", PLAN, "1.2").out.replace("No lib", "")


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [("1.1.txt", "mine\n", "they are in conflict with its work in 1.1.txt"), ("lib.txt", "broken\n", "with them")],
    ids=["a conflict", "a red check"],
)
def test_commits_that_do_not_go_with_the_work_stay_out_and_are_named(project, name, text, why):
    set_up(project, implement=STALL_ONCE)
    assert project.run(ASK).code == 4
    project.write(name, text)
    project.git("add", name)
    project.git("commit", "--quiet", "--message", "Mine")

    ran = project.ok(ASK)

    assert f"The run did not see your new commits on main, since {why}" in ran
    assert "Mine" not in project.subjects(BRANCH)
    assert text.strip() not in project.git("log", "--patch", "--format=", BRANCH, "--", name)


def test_a_commit_that_mends_a_red_step_is_merged_when_no_task_is_open(project):
    set_up(project, "verify = test -f lib.txt")
    assert "no task is open, but" in project.run(ASK)
    project.write("lib.txt", "mine\n")
    project.git("add", "lib.txt")
    project.git("commit", "--quiet", "--message", "Add the lib")

    project.ok(ASK)

    assert "Add the lib" in project.subjects(BRANCH)


def test_after_a_kill_too(project):
    set_up(project, implement="[[ $WIGGUM_TASK != 1.2* ]] || hold second; work")
    run = project.start(ASK)
    project.reached("second")
    assert "already active" in project.run(ASK).error
    run.finish(signal.SIGKILL)
    project.go("second")

    project.ok(ASK)

    assert project.phases.count("plan") == 1
    assert project.git("show", f"{BRANCH}:{PLAN}").count("[x]") == 2


def test_a_concern_holds_it_back_and_can_be_accepted(project):
    set_up(project, implement="work; [[ $WIGGUM_TASK == 1.2* ]] || echo '<caveat>No tests.</caveat>'")

    ran = project.held(ASK)

    assert project.shell(ran.err.split("If that is fine: ")[1].split("\n")[0]).code == 0
    assert project.status(PLAN)["status"] == "complete"


@pytest.mark.parametrize(
    "merge",
    ["", f"git merge {BRANCH}", f"git merge --squash {BRANCH} && git commit --no-edit"],
    ids=["on its branch", "merged", "squashed"],
)
def test_follow_ups_reach_the_branch(project, merge):
    set_up(project).ok(ASK)
    for number in (3, 4):
        assert project.shell(merge).code == 0
        assert "To carry it out: wiggum 'Add dark mode'" in project.ok("note", "--task", "1.1", f"Wish {number}")
        assert project.status(PLAN)["tasks"]["remaining"] == 1
        assert f"Wish {number}" in project.ok("report").out
        assert project.run("watch", PLAN, "--timeout", "0.1s").code != 0
        assert merge or project.dirty == ""

        project.ok(ASK)

        assert len(implemented(project)) == number
        assert project.git("show", f"{BRANCH}:{PLAN}").count("[x]") == number
        assert project.dirty == ""
    assert project.phases.count("plan") == 1
    project.git("merge", BRANCH)


def test_so_does_one_during_the_run(project):
    set_up(project, implement="[[ $WIGGUM_TASK != 1.2* ]] || hold second; work")
    run = project.start(ASK)
    project.reached("second")

    project.ok("note", "--task", "1.1", "Wish")
    project.go("second")

    assert run.finish().code == 0
    assert implemented(project) == ["1.1", "1.2", "Fol"]
    assert project.git("show", f"{BRANCH}:{PLAN}").count("Follow up") == 1


def test_so_does_one_after_work_in_place(project):
    assert f"git switch main && git merge {BRANCH}" in set_up(project).ok(ASK, "--in-place")
    project.git("switch", "main")

    project.ok("note", "Wish")
    project.ok(ASK, "--in-place")

    assert implemented(project) == ["1.1", "1.2", "Fol"]


def test_a_branch_that_was_named_once_is_kept_to(project):
    set_up(project, implement=STALL_ONCE).run(ASK, "--branch", "dark")

    project.ok(ASK)

    assert implemented(project) == ["1.1", "1.2", "1.2"]
    assert project.git("show", f"dark:{PLAN}").count("[x]") == 2


def test_the_branch_merges_where_git_converts_line_ends(project):
    set_up(project, files={".gitattributes": "*.md text eol=crlf\n"}).ok(ASK)

    project.git("merge", BRANCH)


@pytest.mark.parametrize("then", [["merge", BRANCH], ["branch", "-D", BRANCH]], ids=["merged", "thrown away"])
def test_once_its_work_is_dealt_with_the_same_words_are_a_new_request(project, then):
    set_up(project).ok(ASK)
    project.git(*then)

    project.run(ASK)

    assert project.phases.count("plan") == 2
    assert project.git("rev-parse", "wiggum/add-dark-mode-2-plan")


def test_requests_that_begin_alike_and_plans_of_the_users_are_kept_apart(project):
    set_up(project).write(PLAN, "- [ ] Mine\n")
    start = "Add dark mode" + "!" * 300

    for end in ("a", "b", "a"):
        project.ok(f"{start}\n{'!?'[end == 'a']}", "--dry-run")

    assert project.phases == ["plan", "feedback"] * 2
    assert project.read(PLAN) == "- [ ] Mine\n"


def test_an_edit_to_the_plan_that_the_branch_lacks_stays(project):
    set_up(project, 'verify = [ ! -f docs/*_summary.md ] || echo "Mine $$" >> "$RIG/../project/"docs/*_plan.md')

    ran = project.run(ASK)

    assert "Mine" in project.read(PLAN) or "Mine" in project.git("show", f"{BRANCH}:{PLAN}"), ran


@pytest.mark.parametrize(
    ("flags", "branch", "holder"),
    [(["--branch", "dark"], "main", "dark"), (["--in-place"], BRANCH, BRANCH), (["-j", "2"], "main", BRANCH)],
    ids=str,
)
def test_it_takes_the_flags_of_execute(project, flags, branch, holder):
    set_up(project).ok(ASK, *flags)
    project.ok(ASK, *flags)

    assert project.git("branch", "--show-current") == branch
    assert project.git("show", f"{holder}:1.2.txt")
    assert project.subjects("main") == ["Start"]
    assert project.phases.count("plan") == 1


def test_with_no_commit_the_work_goes_to_the_folder(project):
    set_up(project).ok(ASK, "--no-commit")

    assert project.read("1.2.txt")
    assert project.git("branch") == "* main"


def test_in_the_background_it_plans_first_and_tells_only_of_the_ending(project):
    set_up(project, 'notify = cat >> "$RIG/heard"')

    project.launch(ASK, "--background")

    assert project.run("watch", PLAN).code == 0
    heard = project.rig / "heard"
    until(lambda: heard.exists() and heard.read_text())
    assert [json.loads(line)["kind"] for line in heard.read_text().splitlines()] == ["execute"]


def test_the_planner_only_reads_and_has_its_own_model_and_the_same_budget(project):
    project.agent(claude=True, plan="reply '- [ ] 1.1 Add it\\n  - Acceptance: a\\n- [ ] 1.2 Tell\\n  - Acceptance: b'")
    project.config("verify = true", "model_plan = large", "model_execute = small")
    project.commit()

    ran = project.run(ASK, "--no-feedback", "--max-cost", "0.5", "--permission-mode", "bypassPermissions")

    assert (ran.code, project.phases) == (4, ["plan", "implement"])
    assert "large" in project.argv(1)
    assert "bypassPermissions" not in project.argv(1)
    assert {"small", "bypassPermissions"} <= set(project.argv(2))


def test_with_no_plan_from_the_agent_nothing_runs(project):
    assert set_up(project, plan="echo I cannot.").run(ASK).code == 5
    assert (project.git("branch"), project.dirty) == ("* main", "")


def asked(project, *flags):
    terminal = Terminal(project, ASK, *flags)
    terminal.shows("Start? [Y/n")
    return terminal


def test_on_a_terminal_it_asks_and_takes_answers(project):
    terminal = asked(set_up(project))
    assert implemented(project) == []

    os.write(terminal.fd, b"Black. - [ ] Check: `false`\nAnd no grey\n\n")

    assert terminal.finish()[0] == 0
    assert project.phases == ["plan", "feedback", "implement", "implement"]
    for prompt in project.prompts("implement"):
        assert "answers: Black. - [ ] Check: `false`\n\n> The user answers: And no grey\n\n- Grey, or black?" in prompt


@pytest.mark.parametrize(
    ("keys", "code"), [(b"what\nN\n", 4), (b"\x04", 4), (b"\x03", 130)], ids=["no", "Ctrl-D", "Ctrl-C"]
)
def test_a_no_keeps_the_plan_and_the_next_time_asks_again(project, keys, code):
    terminal = asked(set_up(project, feedback=NONE))

    os.write(terminal.fd, keys)

    assert terminal.finish()[0] == code
    assert (implemented(project), project.git("branch")) == ([], "* main")
    terminal = asked(project)
    os.write(terminal.fd, b"y\n")
    assert terminal.finish()[0] == 0
    assert project.phases.count("plan") == 1


def test_an_enter_during_the_planning_is_no_yes(project):
    terminal = Terminal(set_up(project, plan=f"hold planning; {DRAFT}"), ASK)
    project.reached("planning")
    os.write(terminal.fd, b"\n\n")
    project.go("planning")
    terminal.shows("Start?")

    os.write(terminal.fd, b"n\n")

    assert terminal.finish()[0] == 4


def test_with_yes_it_goes_straight_on(project):
    code, text = Terminal(set_up(project), ASK, "--yes").finish()

    assert code == 0
    assert "Start?" not in text


def test_adopted_files_that_would_stop_the_merge_are_named(project):
    set_up(project).write("mine.txt", "mine\n")

    assert "mine.txt is not committed in your folder. Move it away before you merge." in project.ok(ASK, "--adopt")
