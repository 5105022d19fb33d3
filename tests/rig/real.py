"""A project whose agent is a real CLI, talking to a scripted model.

For each prompt the model has the CLI's shell tool run the project's agent script. It then replies with
what the script printed.
"""

import contextlib
import json
import os
import shutil
import socket

from rig import anthropic_model, gemini_model, openai_model
from rig.openai_model import HttpError, Shell, Text

CLIS = {
    "claude": (anthropic_model, anthropic_model.configure_claude),
    "codex": (openai_model, openai_model.configure_codex),
    "opencode": (openai_model, openai_model.configure_opencode),
    "pi": (anthropic_model, anthropic_model.configure_pi),
    "gemini": (gemini_model, gemini_model.configure_gemini),
    "copilot": (openai_model, openai_model.configure_copilot),
}
PERSONAL_CONFIG = ".config/wiggum/config"
UNAUTHORIZED = HttpError(401, {"type": "authentication_error", "message": "invalid x-api-key"})


def obstacle():
    """Why the real CLIs cannot be run here, if they cannot."""
    missing = [name for name in CLIS if not shutil.which(name)]
    if missing:
        return f"needs the real agent CLIs; not on PATH: {', '.join(missing)}"
    if os.geteuid() == 0 or _has_network():
        return "the real agent CLIs run only with no network: use tests/run --real"
    return None


def _has_network():
    return any(name != "lo" for _, name in socket.if_nameindex())


def marks():
    import pytest  # The benchmark uses this module too, and runs where pytest is missing.

    reason = obstacle()
    return [pytest.mark.real, pytest.mark.skipif(bool(reason), reason=reason or "")]


def merge(path, settings):
    earlier = json.loads(path.read_text()) if path.exists() else {}
    openai_model.write(path, json.dumps({**earlier, **settings}))


class Model:
    """A test may set `intercept` to answer in the model's place. Where it returns nothing, the model answers."""

    def __init__(self, project, api):
        self._project = project
        self.api = api
        self.intercept = lambda request: None
        self.requests = []
        self.headers = {}

    def __call__(self, request):
        self.requests.append(request)
        answer = self.intercept(request)
        if answer:
            return answer
        reply = self._project.rig / "reply"
        if self.api.follows_tool_call(request):
            return Text(reply.read_text() or "Done.")
        return Shell(f"{self._project.rig}/agent < /dev/null > {reply}")


@contextlib.contextmanager
def model_for(project, name, stand_in=None, **options):
    """`stand_in` is the module of another API than the one that the CLI is usually tested with."""
    api, configure = CLIS[name]
    api = stand_in or api
    model = Model(project, api)
    with api.ModelServer(model) as server:
        model.headers = server.headers
        project.env.update(configure(project.home, server.url, **options))
        project.env["PATH"] += ":" + os.environ["PATH"]
        (project.bin / "node").symlink_to(shutil.which("node"))  # The system's own may be too old.
        project.real_agent = name
        if name == "claude":  # Its auto mode has the server check each command, which a scripted one cannot do.
            openai_model.write(project.home / PERSONAL_CONFIG, "permission_mode = bypassPermissions\n")
        yield model
