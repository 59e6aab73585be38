"""Lets clausal call your adapter. Fill in `run`, and list what it offers as `reports` in clausal.toml."""

import asyncio
import json
import sys
from typing import Any


async def run(call: dict[str, str]) -> dict[str, Any]:
    """Makes one turn. Pass `binary` as the path of __BINARY__, and `cwd` as the folder to work in.

    The call also has `prompt`, and may have `model` and `sessionId`. The result has `ok`, and may have `reply`,
    `sessionId`, `usage`, `rateLimit` and `error`. An exception is an honest failure. A cancel cancels this task.
    """
    # turn = await your_adapter(call["prompt"], cwd=call["cwd"], path=call["binary"])
    # return {"ok": True, "reply": turn.text}
    raise NotImplementedError(f"clausal_glue.py does not call your adapter with {call['binary']} yet: fill in `run`")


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
