"""Answering a blocked task, and what a later attempt is told."""

import json

import pytest

from rig.scripts import NOT_BROKEN, PROMISE, WORK_AND_BREAK

QUESTION = "There are two databases.\n\nThe old one has the data, and the new one has the schema."
# Each task from t2 on asks its question until its prompt holds an answer.
ASK_UNTIL_ANSWERED = """
    if [[ $WIGGUM_TASK == t1* ]] || grep -q "The user answers" "$RIG/prompt-$call"; then
        work
    else
        reply "There are two databases.\\n\\nThe old one has the data, and the new one has the schema.\\n\\
<blocked>Which for ${WIGGUM_TASK%% *}?</blocked>"
    fi
"""
BLOCK_T1 = """
    if [[ $WIGGUM_TASK == t1* ]] && once asked; then
        echo "I could use either."
        echo "<blocked>Which one?</blocked>"
    else
        work
    fi
"""


def prompts_for(project, task):
    return [prompt for prompt, (_, title) in zip(project.prompts(), project.calls) if title.startswith(task)]


def test_blocked_answered_and_rerun_across_three_runs(project):
    project.setup(3, claude=True, implement=ASK_UNTIL_ANSWERED)
    ran = project.execute(code=4)
    assert ran.text.index("Needs you:") < ran.text.index("Status: stalled")
    assert "  | The old one has the data, and the new one has the schema.\n  | Which for t2?" in ran
    assert "To answer: wiggum note plan.md --task 2 'YOUR ANSWER'" in ran
    report = project.ok("report").out
    assert report.startswith('Needs you:\nQuestion: "t2 step" is blocked.')
    assert "t3 step: the run ended stalled before its turn" in report
    assert "Which for t2?" in project.read("plan_summary.md")

    assert 'as the answer to "t2 step"' in project.ok("note", "Use the old one").out
    assert "has your answer, and waits for a run" in project.ok("report").out
    project.execute(code=4)
    project.ok("note", "Use the new one")
    project.execute()

    retry = prompts_for(project, "t2")[-1]
    assert retry.count(QUESTION) == 1
    assert retry.index("Which for t2?") < retry.index("Use the old one")
    assert not any("Use the old one" in prompt for prompt in prompts_for(project, "t3"))
    facts = json.loads(project.ok("report", "--json").out)
    total = 0.25 * len(project.calls)
    assert facts["whole_plan"]["cost"] == total
    assert facts["whole_plan"]["runs"] == 3
    assert [(task["task"], task["attempts"]) for task in facts["whole_plan"]["tasks"]] == [
        ("t1 step", 1),
        ("t2 step", 2),
        ("t3 step", 2),
    ]
    assert [task["task"] for task in facts["tasks"]] == ["t3 step"]
    assert facts["cost"] == 0.25
    assert facts["needs_you"] == []
    for text in (project.ok("report").out, project.read("plan_summary.md")):
        assert all(f"t{number} step" in text for number in (1, 2, 3))
        assert f"${total:.2f}" in text


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_note_for_a_task_waits_for_it(project, jobs):
    project.setup("- [ ] t1 a\n- [ ] t2 b\n  - Depends on: none\n- [ ] t3 last of all\n")
    project.ok("note", "plan.md", "--task", "last all", "Mind the gap")

    ran = project.execute("-j", jobs)

    told = [title for prompt, (_, title) in zip(project.prompts(), project.calls) if "Mind the gap" in prompt]
    assert told == ["t3 last of all"]
    assert "your note" not in ran


def test_an_answer_follows_a_task_that_was_reworded_and_moved(project):
    project.setup("- [ ] t1 pick a store\n", implement=BLOCK_T1)
    project.execute(code=4)
    project.ok("note", "The first")
    project.write("plan.md", "- [ ] t0 new\n\n## Later\n\n- [ ] t1 pick a store, quickly\n")

    project.execute()

    assert "The first" not in prompts_for(project, "t0")[0]
    assert "I could use either." in prompts_for(project, "t1")[-1]
    assert "The first" in prompts_for(project, "t1")[-1]
    tasks = json.loads(project.ok("report", "--json").out)["whole_plan"]["tasks"]
    assert [task["attempts"] for task in tasks] == [1, 2]


def test_an_answer_stays_for_the_fix_call_and_the_next_attempt(project):
    script = """
        if once asked; then echo "<blocked>Which one?</blocked>"
        elif once broke; then work; touch broken
        else rm broken; work; fi
    """
    project.setup(1, NOT_BROKEN, "max_validation_retries = 1", implement=script)
    project.execute(code=4)
    project.ok("note", "The first")

    project.execute()

    later = prompts_for(project, "t1")[1:]
    assert len(later) == 3
    assert all("Which one?" in prompt and "The first" in prompt for prompt in later)


def test_with_two_blocked_tasks_a_plain_note_answers_neither(project):
    project.setup(2, implement="echo '<blocked>Why?</blocked>'")
    project.execute("--keep-going", code=4)

    assert "2 tasks are blocked" in project.ok("note", "Because").err
    assert project.ok("report").out.count("Question:") == 2
    project.ok("note", "--task", "1", "First")
    assert 'as the answer to "t2 step"' in project.ok("note", "Second").out


def test_a_live_run_goes_back_to_a_task_that_is_answered(project):
    project.setup(2, implement=f"[[ $WIGGUM_TASK == t2* ]] && hold second\n{BLOCK_T1}")
    started = project.start("execute", "plan.md", "--keep-going")
    project.reached("second")

    assert "I could use either." in project.ok("report").out
    project.ok("note", "The first")
    project.go("second")

    assert started.finish().code == 0
    assert "The first" in prompts_for(project, "t1")[-1]


@pytest.mark.parametrize(
    ("script", "lesson"),
    [
        (WORK_AND_BREAK, "It failed `test ! -e broken`"),
        ("echo 'I found no way'", "It changed no file, and ended with no box ticked"),
        ("echo $call > half.txt", "It changed files and the checks passed, but it ended with no box ticked"),
        ("echo '<blocked>No key</blocked>'", "It was blocked, and said:\n\n```\nNo key\n```"),
    ],
)
def test_a_later_run_is_told_why_the_last_attempt_failed(project, script, lesson):
    project.setup(1, NOT_BROKEN, "max_validation_retries = 0", implement=script)
    project.execute(code=4)
    calls_before = len(project.prompts("implement"))

    project.execute(code=4)

    assert f"## The last attempt\n\n{lesson}" in project.prompts("implement")[calls_before]


def test_an_attempt_that_was_killed_is_not_called_a_failure(project):
    project.setup(1, implement="once first && hold working; work")
    started = project.start("execute", "plan.md")
    project.reached("working")
    started.finish(15)

    assert "Stopped: The run ended killed" in project.ok("report").out
    project.execute()

    assert "It was cut short when its run stopped." in project.prompts("implement")[-1]


def test_a_stalled_task_comes_with_the_agents_last_words(project):
    words = "echo 'I deselected one test I could not make pass'"
    project.setup(1, NOT_BROKEN, "max_validation_retries = 1", implement=WORK_AND_BREAK, fix=words)

    ran = project.execute(code=4)

    for text in (ran.text, project.ok("report").out, project.read("plan_summary.md")):
        assert '"t1 step" is not done: it fails `test ! -e broken`.' in text
        assert "The agent's last words: I deselected one test I could not make pass" in text
        assert "wiggum note plan.md --task 1" in text


def test_a_resumed_loop_gets_its_question_with_the_answer(project):
    script = (
        f"if once asked; then echo 'Two ports are free.'; echo '<blocked>Which?</blocked>'; else touch a; {PROMISE}; fi"
    )
    project.setup(None, loop=script)
    assert "Two ports are free." in project.run("ralph", "Serve it")

    project.ok("note", "Port 80")
    project.ok("ralph", "Serve it")

    assert "Two ports are free.\nWhich?" in project.prompts("loop")[-1]
    assert "Port 80" in project.prompts("loop")[-1]
