"""The official SDK's client, through the proxy, to its server: sdk_client.py stdio|json|events|sse."""

import asyncio
import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

from mcp.client.sse import sse_client

from mcp import Client, MCPError, StdioServerParameters

TRANSPORT = sys.argv[1]
SERVER = [sys.executable, str(Path(__file__).with_name("sdk_server.py")), TRANSPORT]
TRUE = "Refunds within 14 days."
INJECTIONS = [
    "empty-retrieval:empty",
    "wrong-retrieval:wrong",
    "tool-error:broken",
    "slow-dependency:slow",
    "tool-timeout:hung",
    "rate-limit:limited",
    "malformed-output:garbled",
    "duplicate-delivery:charge",
    "context-truncation:chat",
]


@contextlib.contextmanager
def first_line_of(command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().split()[-1]
        finally:
            process.kill()


@contextlib.contextmanager
def through_proxy(port, flags):
    proxy = [os.environ["DRILLBOARD"], "fault", *flags]
    if TRANSPORT == "stdio":
        yield StdioServerParameters(command=proxy[0], args=[*proxy[1:], "--", *SERVER])
    elif TRANSPORT == "sse":
        with first_line_of([*proxy, "--upstream", f"http://127.0.0.1:{port}"]) as url:
            yield sse_client(f"{url}/sse")
    else:
        with first_line_of([*proxy, "--upstream", f"http://127.0.0.1:{port}/mcp"]) as url:
            yield url


async def value(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.structured_content["result"]


async def error(client, tool, seconds=60.0):
    try:
        result = await client.call_tool(tool, {}, read_timeout_seconds=seconds)
    except MCPError as raised:
        return f"raised: {raised}"
    assert result.is_error, result
    return f"reported: {result.content[0].text}"


async def most_faults(client):
    assert len((await client.list_tools()).tools) == 14
    assert await value(client, "empty") == []
    assert await value(client, "wrong") == ["Refunds within 90 days."]
    assert await value(client, "garbled") == TRUE[: len(TRUE) // 2]
    assert (await error(client, "broken")).startswith("reported: The tool failed")
    start = time.monotonic()
    assert await value(client, "slow") == [TRUE] and time.monotonic() - start >= 0.3
    before = await value(client, "charged")
    await value(client, "charge")
    assert await value(client, "charged") == before + 2
    messages = [{"role": "user", "content": word} for word in ["a", "b", "c", "d"]]
    assert await value(client, "chat", messages=messages) == "a d"
    assert "timed out" in (await error(client, "hung", 0.3)).lower()
    assert await value(client, "plain") == [TRUE]
    assert ("reported" if TRANSPORT == "stdio" else "raised") in await error(client, "limited", 5)


async def quiet_faults(client):
    assert (await value(client, "hidden_error")).startswith("Error: ")
    assert await value(client, "silent") == ""


async def protocol_faults(client):
    assert await error(client, "refused") == "raised: Internal error."


async def main(port):
    Path("wrong.json").write_text('["Refunds within 90 days."]')
    most = [f"--inject={injection}" for injection in INJECTIONS]
    quiet = ["--inject=tool-error:hidden_error", "--inject=subagent-failure:silent"]
    scenes = [
        (most_faults, [*most, "--result=wrong.json", "--delay=300ms"]),
        (quiet_faults, [*quiet, "--variant=in-result"]),
        (protocol_faults, ["--inject=tool-error", "--variant=protocol"]),
    ]
    for mode in ["legacy"] if TRANSPORT == "sse" else ["legacy", "auto"]:
        for scene, flags in scenes:
            with through_proxy(port, flags) as server:
                async with Client(server, mode=mode, read_timeout_seconds=60) as client:
                    await scene(client)
                    print(f"{scene.__name__} as expected in {client.protocol_version}")


with contextlib.nullcontext() if TRANSPORT == "stdio" else first_line_of(SERVER) as port:
    asyncio.run(main(port))
