"""A scripted stand-in for the Gemini API that the real Gemini CLI accepts. It takes the replies of openai_model.py."""

import json

from rig import openai_model
from rig.openai_model import Hang, HttpError, Shell, ToolCall

MODEL = "gemini-2.5-pro"
_USAGE = {
    "promptTokenCount": openai_model.INPUT_TOKENS,
    "cachedContentTokenCount": openai_model.CACHED_TOKENS,
    "candidatesTokenCount": openai_model.OUTPUT_TOKENS,
    "totalTokenCount": openai_model.INPUT_TOKENS + openai_model.OUTPUT_TOKENS,
}


def follows_tool_call(request):
    """Whether the request hands back a tool's result rather than a new prompt."""
    return "functionResponse" in request["contents"][-1]["parts"][-1]


def last_prompt(request):
    """The newest user message that is not just a tool result."""
    for turn in reversed(request["contents"]):
        if turn["role"] == "user" and "text" in turn["parts"][-1]:
            return turn["parts"][-1]["text"]
    return ""


def _response(reply):
    if isinstance(reply, Shell):
        reply = ToolCall("run_shell_command", {"command": reply.command}, reply.text)
    parts = [{"text": reply.text}] if reply.text else []
    if isinstance(reply, ToolCall):
        parts.append({"functionCall": {"name": reply.name, "args": dict(reply.arguments)}})
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
    return {"candidates": [candidate], "usageMetadata": _USAGE}


class _Handler(openai_model.Handler):
    def serves(self, path):
        return ":streamGenerateContent" in path  # The CLI's side requests are not scripted.

    def refuse(self, reply):
        super().refuse(HttpError(reply.status, {"code": reply.status, **reply.error}, reply.headers))

    def stream(self, reply):
        self.open_stream()
        if isinstance(reply, Hang):
            self.server.stopping.wait(reply.seconds)
        else:
            self.wfile.write(f"data: {json.dumps(_response(reply))}\n\n".encode())


class ModelServer(openai_model.ModelServer):
    handler = _Handler
    prefix = ""


def configure_gemini(home, url):
    """Point Gemini CLI at `url` and return the environment to run it with (add PATH)."""
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "model": {"name": MODEL},
    }
    openai_model.write(home / ".gemini/settings.json", json.dumps(settings))
    return {"HOME": str(home), "GEMINI_API_KEY": openai_model.API_KEY, "GOOGLE_GEMINI_BASE_URL": url}
