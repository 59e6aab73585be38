"""One turn of `claude --print --output-format stream-json`."""

import asyncio
import contextlib
import json
from asyncio.subprocess import PIPE, Process
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

KILL_AFTER_SECONDS = 1
STDERR_KEPT = 4000


@dataclass
class Turn:
    reply: str | None = None
    session_id: str | None = None
    usage: dict[str, Any] | None = None
    error: str | None = None
    is_limited: bool = False
    resets_at: datetime | None = None


async def run(
    prompt: str, cwd: str, binary: str = "claude", model: str | None = None, session_id: str | None = None
) -> Turn:
    args = ["--print", "--output-format", "stream-json", "--verbose"]
    args += ["--model", model] if model else []
    args += ["--resume", session_id] if session_id else []
    process = await asyncio.create_subprocess_exec(binary, *args, cwd=cwd, stdin=PIPE, stdout=PIPE, stderr=PIPE)
    try:
        # It reads both streams at once, takes lines of any length, and survives a CLI that reads no prompt.
        stdout, stderr = await process.communicate(prompt.encode())
    except asyncio.CancelledError:
        await stop(process)
        raise

    events = parse(stdout)
    result = last(events, "result")
    turn = Turn(session_id=result.get("session_id"), usage=result.get("usage"))
    if process.returncode == 0 and result and not result.get("is_error"):
        turn.reply = result.get("result")
        return turn
    words = result.get("result") if result.get("is_error") else None
    words = words or "; ".join(result.get("errors", [])) or stderr.decode(errors="replace")[-STDERR_KEPT:]
    turn.error = f"claude ended with {process.returncode}: {words}"
    limit = last(events, "rate_limit_event").get("rate_limit_info", {})
    # The allowance is also "rejected" while extra usage serves the turn.
    is_used_up = limit.get("status") == "rejected" and not limit.get("isUsingOverage")
    turn.is_limited = result.get("api_error_status") == 429 or is_used_up
    if is_used_up and "resetsAt" in limit:
        turn.resets_at = datetime.fromtimestamp(limit["resetsAt"], UTC)
    return turn


async def stop(process: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        process.terminate()
        try:
            await asyncio.wait_for(process.wait(), KILL_AFTER_SECONDS)
        except TimeoutError:
            process.kill()


def parse(stdout: bytes) -> list[dict[str, Any]]:
    events = []
    for line in stdout.split(b"\n"):
        with contextlib.suppress(ValueError):
            events.append(json.loads(line))
    return [event for event in events if isinstance(event, dict)]


def last(events: list[dict[str, Any]], kind: str) -> dict[str, Any]:
    return next((event for event in reversed(events) if event.get("type") == kind), {})
