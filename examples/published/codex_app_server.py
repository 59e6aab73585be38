from typing import Any

from clausal import serve
from openai_codex import AsyncCodex, CodexConfig


async def run(call: dict[str, str]) -> dict[str, Any]:
    async with AsyncCodex(CodexConfig(codex_bin=call["binary"], cwd=call["cwd"])) as codex:
        if session := call.get("sessionId"):
            thread = await codex.thread_resume(session, model=call.get("model"))
        else:
            thread = await codex.thread_start(model=call.get("model"))
        turn = await thread.run(call["prompt"])
        return {"ok": turn.status.value == "completed", "reply": turn.final_response, "sessionId": thread.id}


serve(run)
