import plistlib
import re
import shutil
import sys

import pytest

from rig.project import ROOT

SETUP = f"'{ROOT}/examples/wiggum-nightly-setup.sh'"
AWKWARD = "50% a&b 'c' \"d\" $(e) <f> \\% \\\\g"


@pytest.fixture
def awkward(project):
    (project / AWKWARD).mkdir()
    project.env["HOME"] = str(project.home / "my 100% home")
    project.program("wiggum-nightly.sh", 'printf "%s\\n" "$WIGGUM_NIGHTLY_AT" "$@"', project.home / "my 100% home/bin")
    return project / AWKWARD


def test_a_crontab_entry_per_project_with_its_path_intact(project, awkward):
    project.program("uname", "echo Linux")
    project.program(
        "crontab", 'if [[ $1 == -l ]]; then cat "$RIG/crontab"; else text=$(cat); echo "$text" > "$RIG/crontab"; fi'
    )
    table = project.rig / "crontab"
    assert project.shell(SETUP, stdin="\n\n\n\n").code == 0
    table.write_text("# mine\n0 0 * * * backup\n" + table.read_text())
    for answers in ("02:00\n*\n5\n", "03:08\n1-5\n7\n"):
        assert project.shell(SETUP, stdin=f"{awkward}\n{answers}").code == 0
    *others, entry = table.read_text().splitlines()
    assert len(others) == 3 and others[:2] == ["# mine", "0 0 * * * backup"] and entry.startswith("8 3 * * 1-5 ")
    command = entry.split(None, 5)[5]
    assert not re.search(r"(?<!\\)%|\\\\", command)
    project.shell(command.replace("\\%", "%"))  # as cron reads it
    (log,) = project.home.glob("*/.wiggum/nightly/*.log")
    assert log.read_text() == f"03:08\n{awkward}\n7\n"


def test_a_crontab_that_cannot_be_read_is_not_replaced(project):
    project.program("uname", "echo Linux")
    project.program("crontab", '[[ $1 == -l ]] || touch "$RIG/replaced"; echo I/O error >&2; exit 1')
    assert project.shell(SETUP, stdin="\n\n\n\n").code == 1 and not (project.rig / "replaced").exists()


def test_a_launch_agent_with_its_path_intact(project, awkward):
    project.program("uname", "echo Darwin")
    project.program("launchctl", 'echo "$1" >> "$RIG/launchctl"')
    (project.bin / "python3").symlink_to(sys.executable)
    for answers in ("02:00\n*\n5\n", "03:08\n6-7\n7\n"):
        assert project.shell(SETUP, stdin=f"{awkward}\n{answers}").code == 0
    (path,) = project.home.glob("*/Library/LaunchAgents/*")
    job = plistlib.loads(path.read_bytes())
    assert (
        job["ProgramArguments"][1:] == [str(awkward), "7"]
        and job["EnvironmentVariables"]["WIGGUM_NIGHTLY_AT"] == "03:08"
    )
    assert job["StartCalendarInterval"] == [{"Weekday": day, "Hour": 3, "Minute": 8} for day in (0, 6)]
    assert (project.rig / "launchctl").read_text().split() == ["bootout", "bootstrap"] * 2


@pytest.mark.parametrize(
    ("slot", "window", "runs"), [("23:58", "", True), ("23:00", "", False), ("23:00", "90", True), ("00:09", "", False)]
)
def test_the_nightly_run_keeps_to_its_window(project, slot, window, runs):
    project.program("date", f'[[ $1 == +%H:%M ]] && echo 00:08 || {shutil.which("date")} "$@"')
    project.setup(None, plan="echo '- [ ] a one'")
    env = {"WIGGUM_NIGHTLY_AT": slot, "WIGGUM_NIGHTLY_WINDOW": window}
    assert project.shell(f"'{ROOT}/examples/wiggum-nightly.sh' '{project.path}' 3", cwd="/", env=env).code == 0
    assert ("a one" in project.subjects()) == runs


def test_the_cron_wrapper_runs_as_shipped(project):
    project.setup(None, run="echo Answered.")
    (project.home / "my-project").symlink_to(project.path)
    (project.home / ".local").symlink_to(project.base)
    assert project.shell(f"env -i HOME=$HOME RIG=$RIG '{ROOT}/examples/wiggum-cron.sh'").out == "Answered.\n"


def test_the_example_config_is_valid_once_uncommented(project):
    text = (ROOT / "examples/.wiggumrc").read_text()
    project.setup(1, claude=True).write(".wiggumrc", re.sub(r"(?m)^# (?=\w+ = )", "", text))
    ran = project.execute("--dry-run")
    assert "verify: npm test" in ran and ".wiggumrc:" not in ran
