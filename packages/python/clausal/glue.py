"""Answers clausal's calls with a function that makes one turn."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

Call = dict[str, str]
"""It has `prompt`, `cwd` and `binary`, and may have `model` and `sessionId`."""

Run = Callable[[Call], Awaitable[Mapping[str, Any]]]


def serve(run: Run) -> None:
    """Answers until stdin ends.

    A result has `ok`, and may have `reply`, `sessionId`, `usage`, `rateLimit` and `error`. An exception is an honest
    failure. A cancel cancels the task of `run`.
    """
    asyncio.run(_listen(run))


def _say(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


async def _answer(run: Run, call: Call) -> None:
    try:
        _say({"return": dict(await run(call))})
    except (Exception, asyncio.CancelledError) as error:  # noqa: BLE001
        _say({"return": {"ok": False, "error": str(error) or repr(error)}})


async def _listen(run: Run) -> None:
    _say({"ready": {}})
    turn = None
    while line := await asyncio.to_thread(sys.stdin.readline):
        if call := json.loads(line).get("call"):
            turn = asyncio.create_task(_answer(run, call))
        elif turn:
            turn.cancel()
