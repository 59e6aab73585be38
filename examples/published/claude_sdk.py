from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query
from clausal import serve


async def run(call: dict[str, str]) -> dict[str, Any]:
    options = ClaudeAgentOptions(
        cli_path=call["binary"], cwd=call["cwd"], model=call.get("model"), resume=call.get("sessionId")
    )
    turn: dict[str, Any] = {"ok": False}
    async for message in query(prompt=call["prompt"], options=options):
        if isinstance(message, ResultMessage):
            turn = {"ok": not message.is_error, "sessionId": message.session_id, "usage": message.usage}
            turn["error" if message.is_error else "reply"] = message.result or "; ".join(message.errors or [])
    return turn


serve(run)
