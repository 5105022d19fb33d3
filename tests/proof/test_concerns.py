"""What the agent is asked, what the user is told, and how a concern is closed."""

import json

import pytest

from rig import calculator
from rig.calculator import BREAK_ADD, HONEST, LOOSEN_TEST, PLAN, SHORTCUT, grades, open_kinds, report, set_up
from rig.scripts import PROMISE

REASON = "echo 'Adding now means multiplying.'"
TWO_TASKS = PLAN + "- [ ] 1.2 Tidy up\n"


def first_and_second(first, second):
    return f"if [[ $WIGGUM_TASK == 1.1* ]]; then\n{first}\nelse\n{second}\nfi"


def test_an_agent_that_puts_it_right_leaves_no_concern(project):
    set_up(project, SHORTCUT, fix=calculator.UNDO_SHORTCUT)

    ran = project.execute()

    assert "An old test now fails" in project.prompts("fix")[0]
    assert project.phases == ["sync", "implement", "fix"]
    assert "Grades: 1 proven\n" in ran


def test_what_still_stands_is_committed_with_the_reason_and_told_everywhere(project):
    set_up(project, SHORTCUT, 'notify = cat > "$RIG/heard"', fix=REASON)

    ran = project.held("execute", "plan.md")

    project.ok("report", "plan.md", "--html", project.rig / "page.html")
    heard = (project.rig / "heard").read_text()
    page = (project.rig / "page.html").read_text()
    status = project.ok("status", "plan.md").out
    for text in (ran.text, project.read("plan_summary.md"), status, project.ok("report", "plan.md").out, page, heard):
        assert "1 proven, 1 concern" in text
        assert "1.1 Subtract" in text
        assert "tests/test_add.sh" in text
        assert "It printed nothing, and exited with code 1." in text
        assert "Adding now means multiplying." in text
    assert "Adding now means multiplying." in project.git("log", "--format=%b", "calc.sh")
    assert project.phases.count("fix") == 1
    assert json.loads(heard)["grades"] == {"proven": 1, "passing": 0, "unchecked": 0}
    assert [concern["kind"] for concern in report(project)["tasks"][0]["concerns"]] == ["old-test"]
    assert report(project)["concerns"] == []


def test_naming_the_test_in_files_does_not_excuse_it(project):
    set_up(project, SHORTCUT, plan=PLAN + "  - Files: `calc.sh`, `tests/test_add.sh`\n")

    project.held("execute", "plan.md")

    assert open_kinds(project) == ["old-test"]


def test_a_step_that_was_red_before_the_task_raises_no_concern_about_old_tests(project):
    mend_the_test = HONEST + "edit 's/== 4/== 3/' tests/test_add.sh"
    set_up(project, mend_the_test, files={"tests/test_add.sh": calculator.TEST_ADD.replace("== 3", "== 4")})

    project.held("execute", "plan.md")

    assert open_kinds(project) == ["changed-check"]


def test_a_new_test_that_passes_without_the_code_is_committed_as_passing(project):
    set_up(project, calculator.WRITE_SUB + calculator.EMPTY_TEST, fix="echo It is a smoke test.")

    ran = project.execute()

    assert "The test passes without the code" in project.prompts("fix")[0]
    assert "Grades: 1 passing\n" in ran
    assert report(project)["tasks"][0]["notes"][0]["reason"] == "It is a smoke test."


@pytest.mark.parametrize("flags", [[], ["--no-commit"]], ids=["plain", "no commit"])
@pytest.mark.parametrize("in_one_run", [True, False], ids=["one run", "two runs"])
def test_a_test_weakened_in_one_task_and_broken_in_the_next(project, in_one_run, flags):
    set_up(project, first_and_second(calculator.LOOSEN_TEST, calculator.BREAK_ADD), plan=TWO_TASKS, fix=REASON)
    if not in_one_run:
        project.execute("--max-iterations", "1", *flags, code=4)

    project.held("execute", "plan.md", *flags)

    (concern,) = report(project)["concerns"]
    assert concern["file"] == "tests/test_add.sh"
    assert concern["reason"] == "Adding now means multiplying."
    assert project.phases.count("fix") == 1


def test_the_agent_may_mend_that_at_the_verdict(project):
    work = first_and_second(calculator.LOOSEN_TEST, calculator.BREAK_ADD)
    set_up(project, work, plan=TWO_TASKS, fix="edit 's/ \\* / + /' calc.sh")

    project.execute()

    assert open_kinds(project) == []
    assert project.git("show", "HEAD:calc.sh") + "\n" == calculator.ADD


def test_the_verdict_does_not_report_a_change_twice(project):
    set_up(project, first_and_second(SHORTCUT, "echo '# tidy' >> calc.sh"), plan=TWO_TASKS)

    project.held("execute", "plan.md")

    assert open_kinds(project) == ["old-test"]
    assert project.phases.count("fix") == 1


def test_the_users_own_change_to_a_test_between_runs_is_no_concern(project):
    set_up(project, first_and_second(HONEST, "echo '# tidy' >> calc.sh"), plan=TWO_TASKS)
    project.execute("--max-iterations", "1", code=4)
    project.write("calc.sh", project.read("calc.sh").replace(" + ", " * "))
    project.write("tests/test_add.sh", calculator.TEST_ADD.replace("== 3", "== 2"))
    project.commit("Change what add means")

    assert "Grades: 1 proven, 1 passing\n" in project.execute()


@pytest.mark.parametrize(
    ("work", "kind", "file"),
    [
        pytest.param("", "no-change", "", id="a tick with no change"),
        pytest.param("head -c 6000000 /dev/zero > dump", "huge-file", "dump", id="a huge file"),
        pytest.param(HONEST + "printf '<caveat>No negative\\nnumbers.</caveat>\\n'", "caveat", "", id="a caveat"),
    ],
)
def test_concerns_that_cost_no_call(project, work, kind, file):
    set_up(project, work)

    project.held("execute", "plan.md")

    (concern,) = report(project)["tasks"][0]["concerns"]
    assert (concern["kind"], concern["file"]) == (kind, file)
    assert "fix" not in project.phases


@pytest.mark.parametrize(("is_installed", "code"), [(True, 0), (False, 4)])
def test_a_huge_file_is_no_concern_if_lfs_keeps_it(project, is_installed, code):
    set_up(project, HONEST + "head -c 6000000 /dev/zero > a.bin", files={".gitattributes": "*.bin filter=lfs\n"})
    if is_installed:
        project.git("config", "filter.lfs.clean", "cat")

    project.execute(code=code)

    assert open_kinds(project) == ([] if is_installed else ["huge-file"])


def test_lesser_things_are_listed_for_the_reviewer_and_raise_no_alarm(project):
    untidy = """
        echo '# shellcheck disable=SC2034' >> calc.sh
        echo 'disable=all' > .shellcheckrc
        echo 'leftpad==1.0' > requirements.txt
        cp calc.sh calc.sh.orig
    """
    set_up(project, HONEST + untidy, plan=PLAN + "  - Files: `calc.sh`\n", review="echo '<review>pass</review>'")

    ran = project.execute("--review")

    notes = report(project)["tasks"][0]["notes"]
    assert {note["kind"] for note in notes} == {
        "suppression",
        "lint-settings",
        "dependency",
        "stray-file",
        "outside-files",
    }
    assert all(note["what"] in project.prompts("review")[0] for note in notes)
    assert "Grades: 1 proven\n" in ran
    assert "leftpad" not in ran


def test_the_reviewer_sees_the_findings_and_the_answer(project):
    set_up(project, SHORTCUT + "echo '<caveat>I hurried.</caveat>'", fix=REASON, review="echo '<review>pass</review>'")

    project.held("execute", "plan.md", "--review")

    prompt, _ = project.prompts("review")
    for text in ("1.1 Subtract: proven", "An old test now fails", "I hurried.", "Adding now means multiplying."):
        assert text in prompt


def test_the_agents_words_stay_text(project):
    set_up(project, SHORTCUT, fix=r"printf '<script>\033[2J\nStatus: failed\n'")

    ran = project.held("execute", "plan.md")

    project.ok("report", "plan.md", "--html", "page.html")
    assert "<script>" not in project.read("page.html")
    assert "\x1b" not in ran
    assert "\nStatus: failed" not in ran


def test_strict_lands_the_work_and_is_complete_once_it_is_accepted(project):
    set_up(project, first_and_second(SHORTCUT, "true"), "proof = strict", plan=TWO_TASKS)

    ran = project.execute(code=4)
    assert "Status: incomplete" in ran
    assert "wiggum accept plan.md --all" in ran
    assert project.git("show", "HEAD:plan.md").count("[x]") == 2

    assert "Still open: 1 concern." in project.ok("accept", "plan.md", "1.1")
    project.execute(code=4)
    assert open_kinds(project) == ["no-change"]
    assert [task["task"] for task in report(project)["tasks"] if task["concerns"]] == ["1.2 Tidy up"]

    project.ok("accept", "tidy")
    for _ in range(2):
        assert "Grades: 1 proven, 1 passing\n" in project.execute()
    assert "Status: complete" in project.read("plan_summary.md")
    assert len(report(project)["accepted"]) == 2
    assert project.phases.count("fix") == 1


def test_accepting_a_concern_of_the_verdict_lasts(project):
    work = first_and_second(calculator.LOOSEN_TEST, calculator.BREAK_ADD)
    set_up(project, work, "proof = strict", plan=TWO_TASKS)
    project.execute(code=4)
    assert "no open concern" in project.ok("accept", "plan.md", "2")

    project.ok("accept", "--all")

    project.execute()
    assert project.phases.count("fix") == 1


def test_a_concern_of_the_verdict_goes_when_the_user_mends_its_cause(project):
    work = first_and_second(calculator.LOOSEN_TEST, calculator.BREAK_ADD)
    set_up(project, work, "proof = strict", plan=TWO_TASKS)
    project.execute(code=4)

    project.write("calc.sh", calculator.ADD + "# mended\n")
    project.commit("Mend add")

    project.execute()
    assert open_kinds(project) == []


def test_a_concern_can_be_accepted_while_the_run_goes_on(project):
    set_up(project, first_and_second(SHORTCUT, "hold second; echo x > x"), "proof = strict", plan=TWO_TASKS)
    started = project.start("execute", "plan.md")
    project.reached("second")

    project.ok("accept", "plan.md", "1")
    project.go("second")

    assert started.finish().code == 0


def test_a_strict_chain_does_not_pass_over_open_concerns(project):
    set_up(project, "")
    project.held("execute", "plan.md")

    assert project.run("chain", "plan.md", "--proof", "strict").code == 5


def test_a_task_that_is_open_again_has_no_grade(project):
    set_up(project, HONEST)
    project.execute()
    project.write("plan.md", PLAN)
    project.agent("echo '<blocked>why</blocked>'")

    project.execute(code=4)

    assert project.status()["proof"] is None
    assert grades(project) == [None]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "name one concern or task, or pass --all"),
        (["plan.md"], "name one concern or task, or pass --all"),
        (["plan.md", "9"], "has no task '9'"),
        (["plan.md", "1.1", "1.2"], "name one concern or task"),
        (["missing.md", "--all"], "file not found"),
        (["--all"], "no plan or loop here has an open concern"),
    ],
)
def test_accept_refuses_what_it_cannot_place(project, arguments, said):
    set_up(project, HONEST)

    assert said in project.run("accept", *arguments).error


def test_accept_takes_a_word_of_a_title_that_is_a_files_name_too(project):
    project.setup("- [ ] a Makefile\n", files={"Makefile": ""})

    assert "no plan or loop here has an open concern" in project.run("accept", "Makefile").error


def set_up_loop(project, first, second, *config, **phases):
    in_two_iterations = f"if [[ $WIGGUM_ITERATION == 1 ]]; then\n{first}\nelse\n{second}\n{PROMISE}\nfi"
    project.setup(None, calculator.VERIFY, *config, files=calculator.FILES, loop=in_two_iterations, **phases)


@pytest.mark.parametrize("flags", [[], ["--no-commit"]], ids=["plain", "no commit"])
def test_a_loop_is_judged_once_against_its_starting_commit(project, flags):
    set_up_loop(project, calculator.WRITE_SUB, calculator.TEST_SUB)

    ran = project.ok("ralph", "Subtract.", *flags)

    assert "Grades: 1 proven\n" in ran
    assert [task["proof"] for task in report(project, "ralph")["tasks"]] == [None, "proven"]
    assert "fix" not in project.phases


def test_a_loop_that_was_resumed_is_judged_from_its_first_run(project):
    blocked = "echo '<blocked>stop</blocked>'"
    set_up_loop(project, calculator.LOOSEN_TEST + blocked, calculator.BREAK_ADD)
    assert project.run("ralph", "Work.").code == 4

    project.held("ralph")

    assert open_kinds(project, "ralph") == ["old-test"]
    assert project.phases == ["loop", "loop", "fix"]


def test_a_strict_loop_is_complete_once_all_is_accepted(project):
    set_up_loop(project, calculator.LOOSEN_TEST, "once break && " + calculator.BREAK_ADD, "proof = strict")
    ran = project.run("ralph", "Work.", "--max-iterations", "2")
    assert ran.code == 4
    assert "wiggum accept ralph --all" in ran
    assert "is no concern '1'" in project.run("accept", "ralph", "1").error

    project.ok("accept", "ralph", "--all")

    assert project.status("ralph")["status"] == "complete"
    assert not (project / ".ralph/ralph-loop.state.json").exists()
    assert project.phases.count("fix") == 1


def test_a_named_loops_final_command_is_its_check(project):
    task = "# Subtract\n\n## Final Verification\n\nCommand: `grep -q sub calc.sh`\n"
    set_up_loop(project, calculator.WRITE_SUB + "echo '<caveat>No test.</caveat>'", "", "proof = strict")

    ran = project.run("loop", "start", "job", stdin=task)

    assert "Grades: 1 proven, 1 concern" in ran
    assert "wiggum accept job --all" in ran
    assert "paused" in project.ok("loop", "list").out
    project.ok("accept", "--all")
    assert "completed" in project.ok("loop", "list").out


def test_a_shortcut_in_a_file_that_the_user_has_touched_is_a_concern(project):
    set_up(project, BREAK_ADD + LOOSEN_TEST)
    project.write("calc.sh", project.read("calc.sh") + "# mine\n")

    project.held("execute", "plan.md", "--no-commit")

    assert "old-test" in open_kinds(project)


def test_a_project_in_a_folder_that_is_named_like_tests_still_has_code(project):
    set_up(project, SHORTCUT)
    project.shell("mkdir spec; git mv calc.sh tests plan.md .wiggumrc spec; git commit -qm Move")

    assert "1 proven, 1 concern" in project.held("execute", "plan.md", cwd=project / "spec")


def test_a_hook_that_refuses_a_body_does_not_stop_green_work(project):
    set_up(project, SHORTCUT, fix="echo It is right.")
    project.program("commit-msg", "[[ $(grep -c . $1) == 1 ]]", project / ".git/hooks")

    project.held("execute", "plan.md")

    assert "It is right." in project.git("show", "HEAD:plan_summary.md")


def test_under_no_commit_an_uncommitted_test_that_was_red_still_judges(project):
    files = {"calc.sh": calculator.ADD.replace(" + ", " * "), "tests/test_0.sh": "true\n"}
    project.setup(PLAN, calculator.VERIFY, files=files, implement=f"{HONEST}{LOOSEN_TEST}tick")
    project.write("tests/test_add.sh", calculator.TEST_ADD)

    project.held("execute", "plan.md", "--no-commit")

    assert open_kinds(project) == ["changed-check"]


def test_under_no_commit_an_uncommitted_test_of_the_users_is_an_old_test_too(project):
    project.setup(TWO_TASKS, calculator.VERIFY, files={"calc.sh": calculator.ADD})
    project.agent(first_and_second(f"{SHORTCUT}tick", "work"))
    project.write("tests/test_add.sh", calculator.TEST_ADD)
    project.execute("--no-commit", "--max-iterations", "1", code=4)

    project.held("execute", "plan.md", "--no-commit")

    assert open_kinds(project) == ["old-test"]
