"""When a promise ends a ralph loop."""

import pytest

from rig.scripts import PROMISE, WORK_AND_PROMISE

PROMISE_IN_A_FENCE = f"""
    echo '```'
    {PROMISE}
    echo '```'
"""


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param('cat "$RIG/prompt-$call"', id="echoed prompt"),
        pytest.param("echo '> <promise>COMPLETE</promise>'", id="quotation"),
        pytest.param(PROMISE_IN_A_FENCE, id="code fence"),
        pytest.param("echo 'I will not say <promise>COMPLETE</promise> yet.'", id="inside a sentence"),
    ],
)
def test_a_promise_that_is_only_mentioned_does_not_count(project, reply):
    project.setup(None, loop=reply)

    ran = project.run("ralph", "Say <promise>COMPLETE</promise> at the end", "--max-iterations", "2")

    assert ran.code == 4
    assert "Max iterations (2) reached. Loop stopped." in ran
    assert "You only mentioned the promise" in project.prompts()[1]


def test_the_promise_that_the_prompt_asks_for_is_accepted_unless_one_is_configured(project):
    project.setup(None, loop="touch made; echo '<promise> done </promise>'")

    project.ok("ralph", "Output <promise>DONE</promise> when complete.")

    ran = project.run("ralph", "Output <promise>DONE</promise>", "--completion-promise", "X", "--max-iterations", "1")
    assert ran.code == 4


def test_a_promise_is_refused_while_a_check_is_red_or_a_feature_is_open(project):
    always_promise = f"""
        if (( WIGGUM_ITERATION >= 2 )); then
            edit s/false/true/
        fi
        if (( WIGGUM_ITERATION >= 3 )); then
            touch green
        fi
        {PROMISE}
    """
    files = {"features.json": '{"features": [{"description": "export", "passes": false}]}'}
    project.setup(None, "verify = test -f green", "max_validation_retries = 0", loop=always_promise, files=files)

    ran = project.ok("ralph", "Read features.json.")

    assert "completed in 3" in ran
    assert "has open tasks" in project.prompts()[1]
    assert "`test -f green` is red" in project.prompts()[2]


def test_a_promise_does_not_count_before_min_iterations(project):
    project.setup(None, loop=WORK_AND_PROMISE)

    assert "completed in 3" in project.ok("ralph", "x", "--min-iterations", "3")


def test_an_abort_promise_ends_the_loop_and_without_it_the_loop_stalls(project):
    project.setup(None, loop="echo '<promise>NO</promise>'")

    ran = project.run("ralph", "x", "--abort-promise", "NO")
    assert ran.code == 4
    assert "Abort signal detected:" in ran

    calls_before = len(project.calls)
    assert "Status: stalled" in project.run("ralph", "y")
    assert len(project.calls) == calls_before + 5
    assert "No file changes in 5 iterations" in project.ok("ralph", "--status")


def test_a_promise_that_a_fix_does_not_repeat_is_void(project):
    break_and_promise = f"""
        touch bad
        {PROMISE}
    """
    revert = """
        rm bad
        echo I reverted it.
    """
    mend_and_promise = f"""
        rm bad
        {WORK_AND_PROMISE}
    """

    project.setup(None, "verify = test ! -e bad", loop=break_and_promise, fix=revert)
    assert project.run("ralph", "x", "--max-iterations", "1").code == 4

    project.agent(loop=break_and_promise, fix=mend_and_promise)
    project.ok("ralph", "x", "--max-iterations", "1")


def test_a_feature_list_that_is_new_or_broken_still_holds_the_promise_back(project):
    write_an_open_feature = """echo '[{"passes": false}]' > f.json"""
    project.setup(None, loop=f"{write_an_open_feature}\n{PROMISE}")
    assert "f.json has open tasks" in project.run("ralph", "Write f.json", "--max-iterations", "1")

    project.write("f.json", '[{"passes": false},]')
    assert "f.json: line 1 is not valid JSON" in project.run("ralph", "Read f.json").error


def test_a_promise_for_giving_up_is_not_taken_for_success(project):
    project.setup(None, loop="echo '<promise>STUCK</promise>'")

    ran = project.run("ralph", "Fix it. If you cannot, say <promise>STUCK</promise>.", "--max-iterations", "1")

    assert ran.code == 4


def test_a_promise_is_judged_before_the_benchmark_runs(project):
    project.setup(None, "verify = test ! -e broken", loop=f"echo work > a.txt\n{PROMISE}")

    project.ok("ralph", "Work.", "--max-iterations", "1", "--benchmark", 'touch broken "$RIG/measured"')

    assert (project.rig / "measured").exists()
