"""What each kind of call is told."""

import pytest

from rig.scripts import PROMISE

REQUEST = (
    "# Faster\n\nMake it fast.\n\n## Constraints\n\n- No new dependencies.\n- [ ] Keep the API.\n\n## Notes\n\nSoon.\n"
)
DRAFT = "# Plan\n\n## Phase 1\n\n- [ ] a one\n  - Check: `test -f a.txt`\n- [ ] b two\n  - Check: `test -f b.txt`\n"
PASS = "echo '<review>pass</review>'"
CONSTRAINED = "# Plan\n\n## Constraints\n\n- No new dependencies.\n\n- [ ] a one\n- [ ] b two\n"


def planner(project, *config):
    (project.rig / "draft").write_text(DRAFT)
    feedback = r"printf '## Open decisions\n\n- Cache on disk, or in memory?\n'"
    project.setup(None, *config, files={"issue.md": REQUEST}, plan='cat "$RIG/draft"', feedback=feedback, review=PASS)


@pytest.mark.parametrize(
    "spelling", [REQUEST, "\ufeff" + REQUEST.replace("Constraints", "CONSTRAINTS:").replace("\n", "\r\n")]
)
def test_the_requests_constraints_reach_every_implement_and_review_call(project, spelling):
    planner(project, "verify = test -d .git")
    project.write("issue.md", spelling)
    project.ok("plan", "issue.md", "--plan-file", "plan.md")

    ran = project.execute("--review")

    head = "# Plan\n\nSource: `issue.md`\n\n## Constraints\n\n- No new dependencies.\n- Keep the API.\n\n## Phase 1\n"
    assert project.read("plan.md").startswith(head)
    told = project.prompts("implement") + project.prompts("review")
    assert len(told) == 5
    assert all("- No new dependencies.\n- Keep the API." in prompt and "`issue.md`" in prompt for prompt in told)
    assert "- `test -d .git`" in project.prompts("plan")[0]
    assert "Make it fast." in project.prompts("feedback")[0]
    assert ran.err.index("  | - Cache on disk, or in memory?") < ran.err.index("EXECUTE MODE")


def test_a_projects_own_template_cannot_leave_out_the_constraints_or_the_place(project):
    project.setup(CONSTRAINED, files={".wiggum/prompts/implement.md": "Do {{task}}\n"})

    project.execute()

    own, where = project.prompts("implement")[0].split("\n## Where you are\n")
    assert own == "Do - [ ] a one\n\n\n## Constraints on every task\n\n- No new dependencies.\n"
    assert f"You work in `{project.copy()}`, a copy of the user's project." in where


def test_the_agent_cannot_lift_a_constraint(project):
    project.setup(CONSTRAINED, sync="edit '/dependencies/d'")

    assert "altered the plan's constraints" in project.execute()
    assert "No new dependencies." in project.prompts("implement")[0]


def test_lint_warns_of_a_check_whose_program_is_not_on_path(project):
    checks = [
        "CI=1 no-such-tool -q",
        "./written-later.sh",
        "test -f a",
        "cd sub && ! absent | cat",
        ". env.sh && later",
    ]
    project.write(
        "plan.md", "".join(f"- [ ] t\n  - Check: `{check}`\n" for check in checks) + "- [x] u\n  - Check: `gone`\n"
    )

    warnings = [line for line in project.ok("lint", "plan.md").out.split("\n") if "PATH" in line]

    assert warnings == [
        "plan.md:2: this Check: runs 'no-such-tool', which is not on PATH",
        "plan.md:8: this Check: runs 'absent', which is not on PATH",
    ]


@pytest.mark.parametrize(
    ("reply", "is_shown"), [("Task 1 names a module that is gone.", True), ("Nothing to report.", False)]
)
def test_what_the_sync_warns_of_reaches_the_user(project, reply, is_shown):
    project.setup(1, sync=f"echo '{reply}'")

    ran = project.execute()

    for text in (ran.text, project.ok("report").out, project.read("plan_summary.md")):
        assert (reply in text) == is_shown


def test_the_reviewer_knows_the_plan_and_its_own_last_round(project):
    review = f"if once failed; then echo 'a.txt lacks a header'; echo '<review>fail</review>'; else {PASS}; fi"
    project.setup(2, review=review, fix="echo 'The header is added by t2.'")

    project.execute("--review")

    first, second, _, _ = project.prompts("review")
    assert (
        "The plan is `plan.md`. These tasks are still to come, so do not ask for their work here:\n\n- t2 step\n"
        in first
    )
    assert "last review" not in first
    assert second.index("a.txt lacks a header") < second.index("The header is added by t2.")


def test_the_summary_call_gets_the_replies_failures_and_findings(project):
    implement = "work; echo 'I used a queue.'; echo '<caveat>No retries yet</caveat>'"
    project.setup(
        "- [ ] a one\n  - Check: `cat fixed`\n", implement=implement, fix="touch fixed; echo 'Made the file.'"
    )
    project.write("TODO.md", "")

    project.held("execute", "plan.md")

    (prompt,) = project.prompts("summary")
    for fact in (
        "I used a queue.",
        "Made the file.",
        "`cat fixed` failed: cat: fixed: No such",
        "owned up to this: No retries",
    ):
        assert fact in prompt


def test_a_fix_call_at_the_verdict_is_told_what_the_work_is(project):
    project.setup(CONSTRAINED.replace("[ ]", "[x]"), "verify = test -f fixed", fix="touch fixed")

    project.execute()

    (prompt,) = project.prompts("fix")
    assert "tasks of the plan `plan.md`, last first:\n\n- b two\n- a one" in prompt
    assert "No new dependencies." in prompt


def test_ralph_passes_on_the_end_of_the_last_reply(project):
    project.setup(None, loop=f"touch $call; if once first; then seq 5000; echo 'Next: the parser.'; else {PROMISE}; fi")

    project.ok("ralph", "Build it")

    first, second = project.prompts("loop")
    assert "Next: the parser." in second
    assert len(second) < len(first) + 2000


def test_no_prompt_grows_with_the_plan(make_project):
    def longest_prompts(name, size):
        project = make_project(name)
        done = "".join(f"- [x] d{number:04} step\n" for number in range(size))
        to_do = "".join(f"- [ ] t{number:04} step\n" for number in range(size))
        project.setup(f"## Constraints\n\n- Be brief.\n\n{done}{to_do}", review=PASS, summary=":")
        project.execute("--review", "--max-iterations", "14", code=4)
        return {phase: max(map(len, project.prompts(phase))) for phase in project.phases}

    small = longest_prompts("small", 30)
    large = longest_prompts("large", 1000)

    assert set(large) == {"sync", "implement", "review", "summary"}
    assert all(large[phase] <= small[phase] + 10 for phase in large), (small, large)
