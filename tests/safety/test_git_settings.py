"""Git's configuration cannot change what wiggum reads or commits. Signing is kept."""

import pytest

from rig.history import COMMIT_ALL, FREE_PLAN, git_version


@pytest.mark.parametrize("flags", [(), ("-j", "2")], ids=["serial", "parallel"])
def test_unusual_settings_change_nothing(project, flags):
    plan = FREE_PLAN.replace("t1 step", "#12 fix login")
    project.setup(plan, implement=f"work; [[ $WIGGUM_TASK == t2* ]] && {{ {COMMIT_ALL}; }}")
    settings = {
        "commit.cleanup": "strip",
        "core.ignoreStat": "true",
        "color.ui": "always",
        "core.logAllRefUpdates": "false",
        "status.showUntrackedFiles": "no",
        "diff.noprefix": "true",
        "merge.verifySignatures": "true",
        "merge.ff": "false",
        "branch.main.mergeOptions": "--squash",
        "i18n.logOutputEncoding": "UTF-16",
    }
    for key, value in settings.items():
        project.git("config", key, value)
    project.shell("rm -rf .git/logs; echo SECRET > .env")

    project.execute(*flags, env={"GIT_LITERAL_PATHSPECS": "1"})

    project.git("config", "--unset", "i18n.logOutputEncoding")
    assert "#12 fix login" in project.subjects()
    assert project.dirty == ""
    assert ".env" not in project.ever_committed()


@pytest.mark.skipif(git_version() < [2, 34], reason="this git cannot sign with an SSH key")
@pytest.mark.parametrize("flags", [(), ("-j", "2")], ids=["serial", "parallel"])
def test_commits_that_are_made_again_are_signed(project, flags):
    project.setup(FREE_PLAN, implement=f"work; {COMMIT_ALL}")
    script = """
        ssh-keygen -qt ed25519 -N '' -f "$RIG/key"
        echo "t@example.com $(cat "$RIG/key.pub")" > "$RIG/signers"
        git config gpg.format ssh
        git config user.signingKey "$RIG/key"
        git config gpg.ssh.allowedSignersFile "$RIG/signers"
        git config commit.gpgSign true
        git config log.showSignature true
        echo SECRET > .env
    """
    project.shell(script)

    project.execute(*flags)

    assert set(project.git("log", "--no-show-signature", "--format=%G?").split()[:-1]) == {"G"}
    assert ".env" not in project.git("ls-files")


def test_an_identity_that_depends_on_the_folder_is_the_one_that_commits(project):
    project.setup(1, implement=f"work; {COMMIT_ALL}")
    (project.home / "work").write_text("[user]\nemail = me@work.example\n")
    project.git("config", "--global", f"includeIf.gitdir:{project.path}/.path", "~/work")

    project.execute()

    assert set(project.git("log", "-2", "--format=%ae %ce").split()) == {"me@work.example"}


def sign_with(project, signer):
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", str(project.program("signer", signer)))


def test_a_signer_that_hangs_is_found_before_any_call(project):
    project.setup(1, "verify_timeout = 0.5s")
    sign_with(project, "exec sleep 1000")

    assert "may be waiting for a passphrase" in project.execute(code=1).error
    assert project.calls == []


def test_a_signer_that_begins_to_hang_is_not_taken_for_a_hook(project):
    project.setup(1, "verify_timeout = 2s", implement='work; touch "$RIG/locked"')
    signature = "echo '-----BEGIN PGP SIGNATURE-----'; printf '\\n[GNUPG:] SIG_CREATED x\\n' >&2"
    sign_with(project, f"[[ -e $RIG/locked ]] && exec sleep 1000; cat >/dev/null; {signature}")
    project.program("pre-commit", "true", project / ".git/hooks")

    assert "git cannot sign a commit" in project.execute(code=4)
    assert "fix" not in project.phases


def test_doctor_tells_when_git_refuses_the_repository(project):
    project.setup(1)
    project.git("config", "core.repositoryFormatVersion", "99")

    ran = project.run("doctor")

    assert ran.code == 1
    assert "git will not work here" in ran
