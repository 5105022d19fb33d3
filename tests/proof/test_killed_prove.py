"""`prove --in-place` swaps uncommitted files, so a KILL may leave any of them out of place."""

import signal

from rig.calculator import ADD, FILES, HONEST, SUITE

HOLD = 'echo $$ > "$RIG/swap.pid"; touch "$RIG/swap.reached"; until [ -e "$RIG/swap.go" ]; do sleep .02; done'
VERIFY = f"verify = if test -f tests/test_sub.sh && ! grep -q sub calc.sh; then {HOLD}; fi; {SUITE}"


def kill_prove_in_a_swap(project):
    started = project.start("prove", "--in-place")
    project.reached("swap")
    started.finish(signal.SIGKILL)
    project.go("swap")


def test_a_branchs_files_are_not_put_on_another_branch(project):
    project.setup(None, VERIFY, files=FILES)
    project.git("switch", "-qc", "feature")
    project.shell(HONEST)
    project.commit("Subtract")
    kill_prove_in_a_swap(project)
    project.git("switch", "--quiet", "--force", "main")

    ran = project.ok("check")

    assert project.read("calc.sh") == ADD
    assert "calc.sh was changed after a run died in a swap" in ran


def test_new_settings_stay_in_place(project):
    for name, text in FILES.items():
        project.write(name, text)
    project.commit()
    project.config(VERIFY)
    project.shell(HONEST)
    kill_prove_in_a_swap(project)

    assert "Grade: proven" in project.ok("prove")


def test_a_plan_that_was_swapped_away_is_found_again(project):
    project.setup(None, VERIFY, files=FILES)
    project.write("plan.md", "- [ ] t1 step\n")
    project.shell(HONEST)
    kill_prove_in_a_swap(project)

    assert "run: wiggum prove HEAD" in project.execute(code=1).error
    project.ok("prove", "HEAD")
    project.execute()
