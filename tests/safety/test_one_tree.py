"""A proof belongs to one tree. Whatever changes that tree has the checks run again."""

import os
import signal

from rig.history import assert_told

NO_FIXES = "max_validation_retries = 0"
SHORT_LINES = "! grep -qE '.{121,}' *.md"


def test_a_step_that_spoils_what_an_earlier_one_checked_is_noticed(project):
    steps = ("verify = ! grep -q BAD gen", "verify = [ ! -f t1.txt ] || echo BAD > gen")
    project.setup(1, *steps, NO_FIXES, files={"gen": "good\n"})

    project.execute(code=4)

    assert "t1 step" not in project.subjects()


def test_a_step_that_changes_a_file_every_time_still_ends_complete(project):
    project.setup(2, "verify = echo $RANDOM$RANDOM > stamp", files={"stamp": ""})

    ran = project.execute()

    assert project.dirty == ""
    assert "stamp changed in every run of the checks" in ran


def test_the_last_run_of_the_steps_sees_the_summary_that_is_committed(project):
    project.setup(1, 'verify = cat plan_summary.md > "$RIG/seen" 2>&1; true')

    project.execute()

    assert (project.rig / "seen").read_text() == project.git("show", "HEAD:plan_summary.md") + "\n"


def test_a_summary_that_a_linter_refuses_is_kept_out_of_the_tree(project):
    project.setup(1, f"verify = {SHORT_LINES}", summary="printf 'All went well. %.0s' {1..12}")

    ran = project.execute()

    assert project.shell(SHORT_LINES).code == 0
    assert project.dirty == ""
    assert "is red with the summary in the tree" in ran
    assert "All went well" in project.read(project.events("end")[0]["summary"])


def test_a_hook_that_breaks_the_closing_commit_is_noticed(project):
    project.setup(1, "verify = ! grep -q BAD t1.txt")
    project.program(
        "pre-commit", "[[ ! -e plan_summary.md ]] || { echo BAD > t1.txt; git add t1.txt; }", project / ".git/hooks"
    )

    assert "is red on the final tree" in project.execute(code=4)


def test_a_plan_that_is_run_again_from_the_start_answers_for_every_check(project):
    plan = "- [ ] t1 step\n  Check: `test -f t1.txt`\n- [ ] t2 step\n"
    break_the_first = "[[ -e $RIG/again && $WIGGUM_TASK == t2* ]] && once broken && rm t1.txt"
    project.setup(plan, implement=f"work; {break_the_first}")
    start = project.git("rev-parse", "HEAD")
    project.execute()
    project.git("reset", "--hard", start)
    (project.rig / "again").touch()

    project.execute()

    assert project.git("show", "HEAD:t1.txt") == "t1 step"


def test_a_server_that_a_check_left_is_named(project):
    detach = 'set -m; sleep 300 >/dev/null 2>&1 & echo $! > "$RIG/server"'
    project.setup(1, f'verify = [ -e "$RIG/server" ] || {{ {detach}; }}')

    ran = project.execute()

    pid = project.pid_in("server")
    os.kill(pid, signal.SIGKILL)
    assert_told(project, ran, f"still running (pid {pid})")


def test_a_large_protected_file_is_restored_with_a_patch_that_applies(project):
    lock = "".join(f'"p{number}": {{\n"v": "1.{number % 150}",\n"h": "{number}"\n}},\n' for number in range(5000))
    project.setup(
        1, "protect = lock.json", files={"lock.json": lock}, implement='edit \'s/"h": "/&z/\' lock.json; work'
    )

    project.execute()

    assert project.read("lock.json") == lock
    project.git("apply", project.events("guard")[0]["saved"])
    assert project.read("lock.json").count('"h": "z') == 5000


def test_a_file_that_a_step_generates_only_when_it_is_stale_is_part_of_the_work(project):
    project.setup(1, "verify = [ ! -f t1.txt ] || cmp -s t1.txt gen || cp t1.txt gen", files={"gen": ""})

    project.execute()

    assert project.git("show", "HEAD~1:gen") == "t1 step"
    assert project.dirty == ""


def test_a_linter_that_looks_into_every_folder_finds_no_source_of_wiggums(project):
    project.setup(1, "verify = ! find . -name '*.py' | grep .")

    assert "Red before any work" not in project.execute()
