"""No secret lands, and none is passed on. Every secret here is a dummy."""

import json
import signal

import pytest

from rig.scripts import PROMISE, TOKEN
from wiggum.system import secrets

PASSWORD = "dummy-hunter2-xyzzy"
KEY_LINES = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7dummydummydu", "Zm9vYmFyZm9vYmFyZm9vYmFy"]
PRIVATE_KEY = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----"])
LEAK = f"echo 'token = {TOKEN}' > conf; "
COMMIT = "git add -A; git commit -qm Mine; "


def set_up(project, implement, *config, files=None, tasks=1, **phases):
    ignore = {".gitignore": ".env*\n!.env.bak\n!.env.example\n"}
    project.setup(tasks, "verify = true", *config, files={**ignore, **(files or {})}, implement=implement, **phases)
    project.write("api/.env", f"\ufeffexport DB_PASSWORD='{PASSWORD}' # mine\r\nHOST=localhost.localdomain\r\n")
    return project


def history(project):
    return project.git("log", "--all", "--text", "-p", "--format=%B")


@pytest.mark.parametrize(
    ("work", "secret"),
    [
        pytest.param(LEAK, TOKEN, id="a well-known key"),
        pytest.param("cp api/.env .env.bak", PASSWORD, id="a copy of .env"),
        pytest.param("grep -o 'dummy[^ ]*' api/.env > conf", PASSWORD, id="its value"),
        pytest.param('echo "$DEPLOY_KEY" > conf', "dummy-of-the-shell", id="from the environment"),
        pytest.param(f"printf -- '{PRIVATE_KEY}' > id", KEY_LINES[0], id="a private key"),
        pytest.param("echo A=tiny > .netrc", "A=tiny", id="a file of secrets"),
        pytest.param("echo db:1:a:b:tiny > .pgpass", "a:b:tiny", id="a database's"),
        pytest.param("mkdir -p .aws; echo A=tiny > .aws/credentials", "A=tiny", id="AWS's"),
        pytest.param('touch "cache-$DEPLOY_KEY"', "dummy-of-the-shell", id="in a file's name"),
        pytest.param(f"{{ head -c 3000000 /dev/zero; echo {TOKEN}; }} > data", TOKEN, id="far into a binary file"),
        pytest.param("echo DB_PASSWORD=dummy-of-its-own > prod.env", "dummy-of-its-own", id="any other .env file"),
        pytest.param("echo A_TOKEN=dummy-of-its-own | tee .env > conf", "dummy-of-its-own", id="new in an ignored one"),
        pytest.param(LEAK + COMMIT, TOKEN, id="committed by the agent"),
        pytest.param("echo A=tiny > .env; git add -f .env; " + COMMIT, "A=tiny", id="forced past .gitignore"),
    ],
)
def test_work_with_a_new_secret_is_rejected_and_never_lands(project, work, secret):
    set_up(project, f"{work}\ntouch made; tick", "max_validation_retries = 1")

    ran = project.run("execute", "plan.md", env={"DEPLOY_KEY": "dummy-of-the-shell"})

    assert secret not in history(project) + ran.text + project.ok("show", "1").text
    if "git add -f" not in work:  # Once it is out of the commit, git ignores it again.
        assert ran.code == 4
        assert "allow_secrets = " in ran.text.partition("Reason: ")[2]
        assert "allow_secrets = " in project.prompts("fix")[0]


@pytest.mark.parametrize(
    "flags",
    [["--keep-going"], ["-j", "2"], ["--worktree"], ["--no-verify"], ["--proof", "off"], ["--no-commit"]],
    ids=" ".join,
)
def test_no_setting_lets_it_through(project, flags):
    set_up(project, LEAK + "work", tasks="- [ ] a one\n- [ ] b two\n  Depends on: none\n")

    project.execute(*flags, "--max-retries", "0", code=4)

    assert TOKEN not in history(project)


def test_work_that_is_set_aside_loses_nothing(project):
    set_up(project, LEAK + "work")

    ran = project.execute("--keep-going", "--max-retries", "0", code=4)

    assert "t1.txt" in project.ever_committed()
    assert TOKEN in project.read(ran.text.partition("It is kept in ")[2].split("\n")[0])


@pytest.mark.parametrize(
    "first",
    [LEAK + "work", LEAK + COMMIT + "work", LEAK + COMMIT + "rm conf; work; " + COMMIT],
    ids=["in the tree", "in a commit", "in an earlier commit"],
)
def test_once_it_is_taken_out_the_work_lands(project, first):
    set_up(project, first, fix="echo 'token = $TOKEN' > conf")

    project.execute()

    assert TOKEN not in history(project)
    assert "t1.txt" in project.ever_committed()


def test_a_commit_that_the_agent_has_tagged_stays_in_the_copy(project):
    set_up(project, LEAK + COMMIT + "git tag v1; rm conf; work")

    project.execute()

    assert project.git("tag") == ""
    assert TOKEN not in project.shell("git cat-file --batch-all-objects --batch | grep -a token").out


def test_undo_and_doctor_mask_what_a_env_file_holds(project):
    set_up(project, "work")
    project.execute()
    project.ok("undo", "1", "-m", f"Use {PASSWORD}")
    project.config("verify = cat api/.env; false")

    assert PASSWORD not in history(project) + project.run("doctor", "--run").text


def test_a_loop_and_a_check_are_held_to_it_too(project):
    set_up(project, "", "verify = test -f conf", tasks=None, loop=LEAK + PROMISE, fix=LEAK)

    assert project.run("check").code == 3
    project.shell("rm conf")
    assert project.run("ralph", "Work.", "--max-iterations", "1").code == 4
    assert TOKEN not in history(project)


@pytest.mark.parametrize("file", ["t1.txt", "plan_summary.md"], ids=["to the work", "to the summary"])
def test_so_is_a_hook_that_adds_one(project, file):
    set_up(project, "work", "max_validation_retries = 0")
    project.program("pre-commit", f"[[ -e {file} ]] || exit 0; {LEAK}git add conf", project / ".git/hooks")

    ran = project.run("execute", "plan.md")

    assert TOKEN not in history(project)
    assert "conf" in ran
    assert ("t1.txt" in project.ever_landed()) == (file != "t1.txt")


def test_a_commit_of_a_run_that_was_killed_is_cleaned_by_the_next(project):
    set_up(project, f"if once first; then {LEAK}{COMMIT}hold leaked; fi; rm conf; work")
    started = project.start("execute", "plan.md")
    project.reached("leaked")
    started.finish(signal.SIGKILL)

    project.execute()

    assert TOKEN not in history(project)


def test_a_plan_that_holds_one_is_not_committed(project):
    set_up(project, "work", tasks=None)
    project.write("plan.md", f"- [ ] t1 log in with {PASSWORD}\n")

    assert "plan.md: line 1 holds the value of DB_PASSWORD" in project.execute(code=4)
    assert project.calls == []


@pytest.mark.parametrize(
    ("work", "config"),
    [
        pytest.param(f"mkdir fixtures; echo {TOKEN} > fixtures/a", ["allow_secrets = fixtures/"], id="allowed"),
        pytest.param("cp old new; printf '%s' \"$(cat key)\" | tr '\\n' ' ' > one-line", [], id="tracked already"),
        pytest.param("echo DB_PASSWORD=your-password-here > .env.example", [], id="a placeholder"),
        pytest.param("echo A_TOKEN=only-for-development | tee .env > .env.example", [], id="the agent's own example"),
        pytest.param("git mv cert.p12 moved.p12", [], id="a file of secrets that only moves"),
        pytest.param("echo postgres localhost.localdomain > conf", [], id="short, or under another name"),
        pytest.param('echo "$APP_KEY" > conf', [], id="a value that a tracked file has"),
    ],
)
def test_what_is_no_secret_lands(project, work, config):
    set_up(
        project,
        f"{work}; tick; echo $APP_KEY",
        *config,
        files={"old": f"{TOKEN} tide-tables-app", "key": PRIVATE_KEY, "cert.p12": "x"},
    )

    project.execute(env={"APP_KEY": "tide-tables-app", "DB_PASSWORD": "postgres"})

    assert "fix" not in project.phases
    assert "tide-tables-app" in project.git("log", "--format=%b")


@pytest.mark.parametrize("secret", [TOKEN, PASSWORD])
def test_all_that_is_passed_on_is_masked(project, secret):
    talk = f"""
        work
        echo "  Note: I used {secret}." >> plan.md
        git commit -qam 'Log in with {secret}'
        echo "It took {secret}. <caveat>{secret} is old</caveat>" | sed 's/ <cav/\\n<cav/'
        echo '<commit>Use {secret}</commit>'
    """
    step = 'verify = test -f fixed || { printf "%0190d" 0; cat "$RIG/secret"; false; }'
    (project.rig / "secret").write_text(secret)
    set_up(project, talk, step, 'notify = cat >> "$RIG/heard"', fix="touch fixed", summary=f"echo {secret}")

    said = [project.held("execute", "plan.md", "--verbose").text]
    for command in (["report"], ["report", "--json"], ["report", "--markdown"], ["status"], ["show", "1"]):
        said.append(project.ok(*command).text)
    project.ok("report", "--html", project.rig / "page")

    places = [project.rig / "heard", project.rig / "page", project / "plan.log", project / "plan.md"]
    for text in (*said, history(project), json.dumps(project.events()), *(path.read_text() for path in places[:2])):
        assert "[secret]" in text.replace("\\", "")
        assert secret[:10] not in text
    assert all(secret[:10] not in path.read_text() for path in places)
    assert any(secret in path.read_text() for path in project.path.glob(".git/wiggum/runs/*/transcripts/*/*.log"))


def test_prove_finds_one_in_any_commit(project):
    set_up(project, "", tasks=None)
    project.shell(f"git switch -qc topic; {LEAK}{COMMIT}git rm -q conf; git commit -qm Drop")

    ran = project.run("prove", "--json")

    assert ran.code == 3
    assert [(found["kind"], found["file"]) for found in json.loads(ran.out)["concerns"]] == [("secret", "conf")]


@pytest.mark.parametrize(
    "text",
    [
        "AKIA" + "QWERTY234567ABCD",
        "\x1b[31m" + TOKEN,
        "sk-ant-" + "api03-Zm9vYmFyZm9vYmFyZm9vYmFy",
        "xoxb-" + "1234567890-1234567890-Zm9vYmFyZm9vYmFy",
        json.dumps(PRIVATE_KEY),
        PRIVATE_KEY.replace("\n", "\nE       "),
        "\\nsk-ant-" + "api03-Zm9vYmFyZm9vYmFyZm9vYmFy",
        "Credential=AKIA" + "QWERTY234567ABCD/2026",
    ],
)
def test_well_known_keys(text):
    assert len(secrets.find(text)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "AKIAIOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "sk-ant-your-key-goes-right-here",
        "xoxb-valid-test-token-for-the-bot",
        "task-" + "0123456789abcdef" * 2,
        'if line == "-----BEGIN RSA PRIVATE KEY-----":',
    ],
)
def test_what_only_looks_like_one(text):
    assert secrets.find(text) == []


@pytest.mark.parametrize(
    ("name", "value", "masked"),
    [
        ("GITHUB_TOKEN_2", PASSWORD, PASSWORD),
        ("SECRET_KEY_BASE", 'dummy "quoted" words', 'dummy "quoted" words'),
        ("DATABASE_URL", f"postgres://me:{PASSWORD}@db/app", PASSWORD),
        ("DATABASE_URL", "postgres://postgres:postgres@localhost/app", ""),
        ("DBPASS", PASSWORD, PASSWORD),
        ("API_TOKEN", f"Bearer {PASSWORD}", PASSWORD),
        ("CONNECTION", f"Host=db;Password={PASSWORD};Port=1", PASSWORD),
        ("TOKEN_AUDIENCE", "authenticated", ""),
        ("CACHE_KEY", "user_profile_cache", ""),
        ("TOKEN_URL", "https://login.test/oauth/token", ""),
        ("NEXT_PUBLIC_MAPS_KEY", PASSWORD, ""),
        ("KEYCLOAK_REALM", PASSWORD, ""),
        ("GIT_AUTHOR_NAME", "Tester of the Tides", ""),
        ("API_KEY", "changeme-before-use", ""),
    ],
)
def test_which_variables_hold_one(project, name, value, masked):
    project.setup(None, f'verify = echo "is ${name}."; false', "max_validation_retries = 0")

    ran = project.run("check", env={name: value})

    assert f"is {value.replace(masked, '[secret]') if masked else value}." in ran


@pytest.mark.parametrize("is_new", [True, False], ids=["a new file", "an old one"])
def test_a_value_that_the_user_saves_during_a_call_is_one_too(project, is_new):
    files = {".gitignore": ".env\n"} if is_new else {".gitignore": ".env\n", ".env": "PORT=1\n"}
    project.setup(1, files=files, implement=f"hold call; cut -d= -f2 '{project / '.env'}' > conf; work")
    run = project.start("execute", "plan.md")
    project.reached("call")

    project.write(".env", "API_TOKEN=dummy-saved-meanwhile\n")
    project.go("call")

    assert run.finish().code == 4
    assert "dummy-saved-meanwhile" not in project.git("log", "--all", "--patch")
