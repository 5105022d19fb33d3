"""`escalate`: a task that has stalled gets one more attempt, by another agent."""

import json

import pytest

SETTINGS = ("model = small", "escalate = claude:large")
ONLY_LARGE_DOES_T1 = 'if [[ $* == *large* || $WIGGUM_TASK != t1* ]]; then work; else reply "The parser beats me."; fi'


def models(project):
    return [call["agent"].removeprefix("claude:") for call in project.events("call") if call["phase"] == "implement"]


def test_the_stronger_agent_is_told_what_went_wrong_and_the_next_task_goes_back(project):
    project.setup(2, *SETTINGS, "session = continue", claude=True, implement=ONLY_LARGE_DOES_T1)

    project.execute()

    assert models(project) == ["small", "small", "large", "small"]
    assert "The parser beats me." in project.prompts("implement")[2]
    assert [bool(session["resumed"]) for session in project.events("session")][1:5] == [True, True, False, False]
    report = project.ok("report", "plan.md")
    assert "t1 step: claude:small, then claude:large\n  t2 step: claude:small\n" in report
    tasks = json.loads(project.ok("report", "plan.md", "--json").out)["tasks"]
    assert tasks[0]["agents"] == ["claude:small", "claude:large"]


def test_it_gets_one_attempt_with_its_own_fix_calls(project):
    plan = "- [ ] a one\n  Check: `test -f never`\n"
    project.setup(plan, *SETTINGS, "max_validation_retries = 1", claude=True)

    ran = project.execute(code=4)

    assert "made no progress in 3 attempts" in ran
    calls = [(call["phase"], call["agent"]) for call in project.events("call")]
    assert calls[-2:] == [("implement", "claude:large"), ("fix", "claude:large")]


def test_a_worker_escalates_too(project):
    project.setup(
        "- [ ] t1 step\n- [ ] t2 step\n  Depends on: none\n", *SETTINGS, claude=True, implement=ONLY_LARGE_DOES_T1
    )

    project.execute("-j", "2")

    assert sorted(models(project)) == ["large", "small", "small", "small"]


def test_a_question_is_for_the_user(project):
    project.setup(1, *SETTINGS, claude=True, implement="reply '<blocked>Which port?</blocked>'")

    project.execute(code=4)

    assert models(project) == ["small"]


@pytest.mark.parametrize(("agent", "said"), [("codex", "not installed"), ("nobody", "unknown agent")])
def test_an_agent_that_cannot_be_called_stops_the_run_before_any_call(project, agent, said):
    project.setup(1, claude=True)

    assert said in project.run("execute", "plan.md", "--escalate", agent).error
    assert project.calls == []


@pytest.mark.parametrize("trouble", ["fail model_not_found", "limit 1000000"])
def test_the_other_tasks_go_on_if_the_stronger_agent_cannot_be_had(project, trouble):
    plan = "- [ ] t1 step\n- [ ] t2 step\n  Depends on: none\n"
    project.setup(plan, *SETTINGS, claude=True, implement=f"[[ $* != *large* ]] || {trouble}\n{ONLY_LARGE_DOES_T1}")

    ran = project.execute(code=4)

    assert '"t1 step" is blocked: claude:large' in ran
    assert project.git("ls-files", "*.txt") == "t2.txt"


def test_a_command_with_no_tasks_needs_no_stronger_agent(project):
    project.setup(None, "escalate = codex", claude=True)

    project.ok("run", "Hello.")
