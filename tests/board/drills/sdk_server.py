"""An MCP server made with the official SDK: sdk_server.py stdio|json|events|sse."""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer

server = MCPServer("policies")
charges = []


def passages() -> list[str]:
    return ["Refunds within 14 days."]


def sentence() -> str:
    return "Refunds within 14 days."


for name in ["plain", "empty", "wrong", "broken", "slow", "hung", "limited", "refused"]:
    server.add_tool(passages, name=name)
for name in ["hidden_error", "garbled", "silent"]:
    server.add_tool(sentence, name=name)


@server.tool()
async def charge() -> str:
    charges.append(1)
    return "charged"


@server.tool()
async def charged() -> int:
    return len(charges)


@server.tool()
def chat(messages: list[dict[str, str]]) -> str:
    return " ".join(message["content"] for message in messages)


transport = sys.argv[1]
if transport == "stdio":
    server.run()
else:
    json = transport == "json"
    app = server.sse_app() if transport == "sse" else server.streamable_http_app(json_response=json)
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
