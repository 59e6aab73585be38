from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, HookMatcher, PermissionResultAllow, ResultMessage
from clausal import serve


async def hook(*_: object) -> dict[str, Any]:
    return {}


async def allow(*_: object) -> object:
    return PermissionResultAllow()


async def run(call: dict[str, str]) -> dict[str, Any]:
    options = ClaudeAgentOptions(cli_path=call["binary"], cwd=call["cwd"], resume=call.get("sessionId"))
    options.hooks, options.can_use_tool = {"PreToolUse": [HookMatcher(matcher="Bash", hooks=[hook])]}, allow
    turn: dict[str, Any] = {"ok": False}
    async with ClaudeSDKClient(options) as client:
        await client.query(call["prompt"])
        async for message in client.receive_response():
            if isinstance(message, ResultMessage):
                turn = {"ok": not message.is_error, "sessionId": message.session_id}
                turn["error" if message.is_error else "reply"] = message.result or "; ".join(message.errors or [])
    return turn


serve(run)
