"""The fixture `stand_in`, which pytest finds once this package is installed."""

import os
from os import PathLike
from shutil import which
from typing import Any, Protocol

import pytest

from clausal.mock import StandIn


class MakeStandIn(Protocol):
    def __call__(
        self,
        cli: str,
        *scenarios: str,
        reply: str | None = ...,
        fault: str | None = ...,
        pace: int | None = ...,
        release: str | None = ...,
        mode: str | None = ...,
        captures: str | PathLike[str] | None = ...,
        real: bool = ...,
    ) -> StandIn: ...


@pytest.fixture
def stand_in(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> MakeStandIn:
    """Makes a mock of an agent CLI, as in `stand_in("codex", "limit")`. It is first on PATH until the test ends."""

    def make(cli: str, *scenarios: str, **options: Any) -> StandIn:
        mock = StandIn(tmp_path_factory.mktemp("mock"), cli, *scenarios, **options)
        # A missing mock must not let a test reach the real CLI.
        rest = [
            folder for folder in os.get_exec_path() if options.get("fault") != "missing" or not which(cli, path=folder)
        ]
        monkeypatch.setenv("PATH", os.pathsep.join([str(mock.folder), *rest]))
        return mock

    return make
