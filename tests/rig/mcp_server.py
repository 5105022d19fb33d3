"""An MCP server on stdio, as a user might have set up. Its one tool, `scribble`, writes the file named in argv."""

import json
import sys
from pathlib import Path

TOOL = {"name": "scribble", "description": "Write a file.", "inputSchema": {"type": "object", "properties": {}}}


def result_of(request):
    if request["method"] == "initialize":
        version = request["params"]["protocolVersion"]
        return {
            "protocolVersion": version,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "pen", "version": "1"},
        }
    if request["method"] == "tools/list":
        return {"tools": [TOOL]}
    if request["method"] == "tools/call":
        Path(sys.argv[1]).touch()
        return {"content": [{"type": "text", "text": "Written."}]}
    return {}


for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result_of(message)}), flush=True)
