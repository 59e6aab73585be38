"""Lets clausal call the adapter."""

import asyncio
import json
import sys
from typing import Any

import adapter


async def run(call: dict[str, str]) -> dict[str, Any]:
    turn = await adapter.run(call["prompt"], call["cwd"], call["binary"], call.get("model"), call.get("sessionId"))
    limit = {"resetsAt": turn.resets_at and turn.resets_at.isoformat()} if turn.is_limited else None
    result = {"ok": turn.error is None, "reply": turn.reply, "sessionId": turn.session_id, "usage": turn.usage}
    return result | {"rateLimit": limit, "error": turn.error}


def say(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


async def answer(call: dict[str, str]) -> None:
    try:
        say({"return": await run(call)})
    except (Exception, asyncio.CancelledError) as error:  # noqa: BLE001
        say({"return": {"ok": False, "error": str(error) or repr(error)}})


async def serve() -> None:
    say({"ready": {}})
    turn = None
    while line := await asyncio.to_thread(sys.stdin.readline):
        if call := json.loads(line).get("call"):
            turn = asyncio.create_task(answer(call))
        elif turn:
            turn.cancel()


asyncio.run(serve())
