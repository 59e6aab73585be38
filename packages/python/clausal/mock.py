"""`clausal mock` as a Python value."""

import json
import subprocess
from importlib.metadata import files
from os import PathLike
from pathlib import Path
from typing import TypedDict


class Start(TypedDict):
    """One start of the mock."""

    args: list[str]
    stdin: str
    cwd: str
    scenarios: list[str]
    sessionId: str | None


class StandIn:
    """An executable in `folder` that behaves as `cli` does. Each turn takes the next scenario, and the last repeats.

    Give your code `binary` in place of the CLI's path. The keywords are the flags of `clausal mock`.
    """

    def __init__(
        self,
        folder: str | PathLike[str],
        cli: str,
        *scenarios: str,
        reply: str | None = None,
        fault: str | None = None,
        pace: int | None = None,
        release: str | None = None,
        mode: str | None = None,
        captures: str | PathLike[str] | None = None,
        real: bool = False,
    ) -> None:
        given = {"reply": reply, "fault": fault, "pace": pace, "release": release, "mode": mode, "captures": captures}
        flags = [f"--{name}={value}" for name, value in given.items() if value is not None] + ["--real"] * real
        command = [_program(), "mock", cli, *scenarios, *flags, f"--dir={Path(folder)}"]
        made = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        if made.returncode != 0:
            raise ValueError(made.stderr.strip())
        self.binary = made.stdout.strip()
        self.folder = Path(folder)

    def __fspath__(self) -> str:
        return self.binary

    def calls(self) -> list[Start]:
        with (self.folder / "calls.jsonl").open(encoding="utf-8") as log:
            return [json.loads(line) for line in log]


def _program() -> str:
    """The environment need not be active, so PATH may lack it."""
    return next(str(file.locate()) for file in files("clausal") or [] if file.name in ("clausal", "clausal.exe"))
