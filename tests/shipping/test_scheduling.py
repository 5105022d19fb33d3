"""The example scripts for cron and launchd, against stand-ins for crontab and launchctl."""

import plistlib
import re
import shlex
import shutil
import sys

import pytest

from rig.project import ROOT

SETUP = f"'{ROOT}/examples/wiggum-nightly-setup.sh'"
AWKWARD_NAME = "50% a&b 'c' \"d\" $(e) <f> \\% \\\\g"
CRONTAB = """
    if [[ $1 == -l ]]; then
        cat "$RIG/crontab"
    else
        text=$(cat)
        echo "$text" > "$RIG/crontab"
    fi
"""


@pytest.fixture
def awkward_folder(project):
    """A folder and a home whose names need quoting. The nightly script there only prints what it was given."""
    home = project.home / "my 100% home"
    project.env["HOME"] = str(home)
    project.program("wiggum-nightly.sh", 'printf "%s\\n" "$WIGGUM_NIGHTLY_AT" "$@"', home / "bin")
    folder = project / AWKWARD_NAME
    folder.mkdir()
    return folder


def run_setup(project, folder="", at="", days="", iterations=""):
    """Answer the setup script's four questions. An empty answer takes the default."""
    return project.shell(SETUP, stdin=f"{folder}\n{at}\n{days}\n{iterations}\n")


def test_the_crontab_gets_one_entry_per_project_with_its_path_intact(project, awkward_folder):
    project.program("uname", "echo Linux")
    project.program("crontab", CRONTAB)
    table = project.rig / "crontab"
    assert run_setup(project).code == 0
    table.write_text("# mine\n0 0 * * * backup\n" + table.read_text())

    assert run_setup(project, awkward_folder, at="02:00", days="*", iterations=5).code == 0
    assert run_setup(project, awkward_folder, at="03:08", days="1-5", iterations=7).code == 0

    *others, entry = table.read_text().splitlines()
    assert len(others) == 3  # the user's two lines, and the first project's entry
    assert others[:2] == ["# mine", "0 0 * * * backup"]
    assert entry.startswith("8 3 * * 1-5 ")

    # Cron reads a bare % as a line break, and some crons read a doubled backslash as one.
    command = entry.split(maxsplit=5)[5]
    assert not re.search(r"(?<!\\)%", command)
    assert r"\\" not in command

    project.shell(command.replace("\\%", "%"))  # as cron reads it
    (log,) = project.home.glob("*/.wiggum/nightly/*.log")
    assert log.read_text() == f"03:08\n{awkward_folder}\n7\n"


def test_a_crontab_that_cannot_be_read_is_not_replaced(project):
    failing_crontab = """
        if [[ $1 != -l ]]; then
            touch "$RIG/replaced"
        fi
        echo I/O error >&2
        exit 1
    """
    project.program("uname", "echo Linux")
    project.program("crontab", failing_crontab)

    ran = run_setup(project)

    assert ran.code == 1
    assert not (project.rig / "replaced").exists()


@pytest.fixture
def launchd(project):
    project.program("uname", "echo Darwin")
    project.program("launchctl", 'echo "$1" >> "$RIG/launchctl"')
    (project.bin / "python3").symlink_to(sys.executable)


def set_the_clock(project, time):
    project.program("date", f'[[ $1 == +%H:%M ]] && echo {time} || {shutil.which("date")} "$@"')


def test_launchd_gets_one_agent_per_project_with_its_path_intact(project, launchd, awkward_folder):
    assert run_setup(project, awkward_folder, at="02:00", days="*", iterations=5).code == 0
    assert run_setup(project, awkward_folder, at="03:08", days="6-7", iterations=7).code == 0

    (path,) = project.home.glob("*/Library/LaunchAgents/*")
    job = plistlib.loads(path.read_bytes())
    assert job["ProgramArguments"][2:] == [str(awkward_folder), "7"]
    assert job["EnvironmentVariables"]["WIGGUM_NIGHTLY_AT"] == "03:08"
    assert job["StartCalendarInterval"] == [
        {"Weekday": 0, "Hour": 3, "Minute": 8},
        {"Weekday": 6, "Hour": 3, "Minute": 8},
    ]
    assert (project.rig / "launchctl").read_text().split() == ["bootout", "bootstrap", "bootout", "bootstrap"]


@pytest.mark.parametrize(("window", "should_run"), [("", False), ("1440", True)])
def test_a_mac_that_slept_through_the_hour_skips_the_night_unless_told_otherwise(project, launchd, window, should_run):
    project.program("wiggum", 'echo "$1" >> "$RIG/ran"')
    assert project.shell(f"WIGGUM_NIGHTLY_WINDOW={window} {SETUP}", stdin="\n01:00\n\n\n").code == 0
    (path,) = project.home.glob("Library/LaunchAgents/*")
    job = plistlib.loads(path.read_bytes())
    set_the_clock(project, "08:30")

    ran = project.shell(shlex.join(job["ProgramArguments"]), cwd="/", env=job["EnvironmentVariables"])

    assert ran.code == 0
    assert (project.rig / "ran").exists() == should_run


@pytest.mark.parametrize(("days", "letters"), [("*", "MTWRFSU"), ("1-5", "MTWRF"), ("0-1,6-7", "MSU")])
def test_the_setup_tells_how_to_wake_a_mac_on_time(project, launchd, days, letters):
    ran = run_setup(project, at="1:08", days=days)

    assert f"sudo pmset repeat wake {letters} 01:08:00\n" in ran.out


@pytest.mark.parametrize(
    ("folder", "is_guarded"),
    [("Documents/a/b", True), ("Desktop", True), ("Downloads/a", True), ("Documents2/a", False)],
)
def test_the_setup_warns_of_a_folder_that_launchd_may_not_read(project, launchd, folder, is_guarded):
    (project.home / folder).mkdir(parents=True)
    (project / "link").symlink_to(project.home / folder)

    ran = run_setup(project, project / "link")

    assert ran.code == 0
    assert ("Full Disk Access" in ran.err) == is_guarded


def test_the_log_names_the_remedy_when_the_project_cannot_be_read(project):
    project.program("ls", "echo 'ls: Operation not permitted' >&2; exit 1")

    ran = project.shell(f"'{ROOT}/examples/wiggum-nightly.sh' '{project.path}'")

    assert "move it out of Documents" in ran.error


@pytest.mark.parametrize(
    ("slot", "window", "should_run"),
    [
        pytest.param("23:58", "", True, id="a little late"),
        pytest.param("23:00", "", False, id="too late"),
        pytest.param("23:00", "90", True, id="late within a wider window"),
        pytest.param("00:09", "", False, id="early"),
    ],
)
def test_the_nightly_run_keeps_to_its_window(project, slot, window, should_run):
    set_the_clock(project, "00:08")
    project.setup(None, plan="echo '- [ ] a one'")
    env = {"WIGGUM_NIGHTLY_AT": slot, "WIGGUM_NIGHTLY_WINDOW": window}

    ran = project.shell(f"'{ROOT}/examples/wiggum-nightly.sh' '{project.path}' 3", cwd="/", env=env)

    assert ran.code == 0
    did_run = "a one" in project.subjects()
    assert did_run == should_run


def test_the_cron_wrapper_runs_as_shipped(project):
    project.setup(None, run="echo Answered.")
    # The script expects ~/my-project and ~/.local/bin/wiggum.
    (project.home / "my-project").symlink_to(project.path)
    (project.home / ".local").symlink_to(project.base)

    ran = project.shell(f"env -i HOME=$HOME RIG=$RIG '{ROOT}/examples/wiggum-cron.sh'")

    assert ran.out == "Answered.\n"


def test_the_example_config_is_valid_once_uncommented(project):
    example = (ROOT / "examples/.wiggumrc").read_text()
    uncommented = re.sub(r"(?m)^# (?=\w+ = )", "", example)
    project.setup(1, claude=True)
    project.write(".wiggumrc", uncommented)

    ran = project.execute("--dry-run")

    assert "verify: npm test" in ran
    assert ".wiggumrc:" not in ran  # A warning would name the file and a line.
