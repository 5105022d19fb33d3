"""What the adapters read in the CLIs' own files, to give a copy the trust that its original has."""

import json

import pytest

from wiggum import agents
from wiggum.agents.base import Request

IN_A_COPY = Request("/no/copy", "auto", scratch="call", origin="/no/pro.ject")


def agent_that_reads(name, text):
    return agents.named(name)("", lambda argv: text)


@pytest.mark.parametrize(
    ("config", "level"),
    [
        ('[projects."/no/pro.ject"]\ntrust_level = "trusted"\n', "trusted"),
        ('[projects."/no/pro.ject"] # mine\r\n# [old]\r\ntrust_level="trusted" # yes\r\n', "trusted"),
        ("[projects.'/no/pro.ject']\ntrust_level = \"untrusted\"\n", "untrusted"),
        (
            'projects = { "/a" = { trust_level = "untrusted" }, "/no/pro.ject" = { trust_level = "trusted" } }',
            "trusted",
        ),
        ('[projects]\n"/no/pro.ject".trust_level = "trusted"\n', "trusted"),
        ('[projects."/no/pro.ject"]\n[projects."/other"]\ntrust_level = "trusted"\n', None),
        ('[projects."/no/pro.ject"]\n# trust_level = "trusted"\n', None),
        ('# [projects."/no/pro.ject"]\ntrust_level = "trusted"\n', None),
        ('[projects."/no/pro.ject2"]\ntrust_level = "trusted"\n', None),
        ('[projects."/no"]\ntrust_level = "trusted"\n', None),
        ("", None),
    ],
)
def test_codex_gives_a_copy_the_trust_of_its_original(config, level):
    given = [word for word in agent_that_reads("codex", config).argv(IN_A_COPY) if word.startswith("projects=")]

    assert given == ([f'projects={{"/no/copy"={{trust_level="{level}"}}}}'] if level else [])


@pytest.mark.parametrize(
    ("folders", "is_trusted"),
    [(["/no/pro.ject"], True), (["/no"], True), (["/no/pro"], False), ([""], False), ("/no", False), ([1], False)],
)
def test_copilot_trusts_a_copy_of_what_is_in_a_trusted_folder(folders, is_trusted):
    copilot = agent_that_reads("copilot", "// Managed.\n" + json.dumps({"trustedFolders": folders}))

    assert ("COPILOT_ALLOW_ALL" in copilot.env(IN_A_COPY)) == is_trusted
    assert "COPILOT_ALLOW_ALL" not in copilot.env(IN_A_COPY._replace(mode="acceptEdits"))


@pytest.mark.parametrize("name", ["claude", "codex", "copilot"])
@pytest.mark.parametrize("text", ["", "{", "[]", '{"projects": {"/no/pro.ject": {"mcpServers": 1}}}'])
def test_a_broken_file_adds_nothing(name, text):
    agent = agent_that_reads(name, text)
    in_place = IN_A_COPY._replace(origin="")

    assert agent.argv(IN_A_COPY) == agent.argv(in_place)
    assert agent.env(IN_A_COPY) == agent.env(in_place)


def test_claudes_local_server_gets_the_copys_path_and_its_key_stays_out_of_argv(project):
    server = {"command": "serve", "args": [str(project.path)], "env": {"KEY": "walrus"}}
    state = {"projects": {str(project.path): {"mcpServers": {"mine": server}}}}
    (project.home / ".claude.json").write_text(json.dumps(state))
    project.setup(1, claude=True, implement='cp "${@: -1}" "$RIG/servers"; work')

    project.execute()

    given = json.loads((project.rig / "servers").read_text())
    assert given == {"mcpServers": {"mine": {**server, "args": [str(project.copy())]}}}
    assert "walrus" not in " ".join(project.argv(2))
