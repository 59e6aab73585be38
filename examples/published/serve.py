"""Answers clausal's calls with a function that makes one turn."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from typing import Any

Run = Callable[[dict[str, str]], Awaitable[dict[str, Any]]]


def say(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


async def answer(run: Run, call: dict[str, str]) -> None:
    try:
        say({"return": await run(call)})
    except (Exception, asyncio.CancelledError) as error:  # noqa: BLE001
        say({"return": {"ok": False, "error": str(error) or repr(error)}})


async def serve(run: Run) -> None:
    say({"ready": {}})
    turn = None
    while line := await asyncio.to_thread(sys.stdin.readline):
        if call := json.loads(line).get("call"):
            turn = asyncio.create_task(answer(run, call))
        elif turn:
            turn.cancel()
