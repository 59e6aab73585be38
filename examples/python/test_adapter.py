import asyncio
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from adapter import run


def mock(folder: Path, *args: str) -> str:
    return subprocess.check_output(["clausal", "mock", *args, "--dir", folder], text=True).strip()


def test_a_limit_says_when_it_ends(tmp_path: Path) -> None:
    turn = asyncio.run(run("hi", str(tmp_path), mock(tmp_path, "claude", "limit")))
    assert turn.is_limited and turn.resets_at and turn.resets_at > datetime.now(UTC)


def test_a_resumed_turn_keeps_its_session(tmp_path: Path) -> None:
    claude = mock(tmp_path, "claude", "hello", "resume")
    first = asyncio.run(run("hi", str(tmp_path), claude))
    second = asyncio.run(run("again", str(tmp_path), claude, session_id=first.session_id))
    assert (second.reply, second.session_id) == ("again", first.session_id)
