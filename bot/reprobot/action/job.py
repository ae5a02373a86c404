"""The Actions job that we run in: its variables, its log, its outputs and its summary."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from reprobot.github.repository import Repository
from reprobot.github.transport import Transport
from reprobot_core.errors import Fault
from reprobot_core.text import printable, shorten


@dataclass(frozen=True)
class ActionsJob:
    environment: Mapping[str, str]
    now: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    sleep: Callable[[float], None] = time.sleep

    def variable(self, name: str) -> str:
        return self.environment.get(name, "")

    def required(self, name: str) -> str:
        if not self.variable(name):
            raise Fault(f"{name} is not set", "Use the workflow that `reprobot init` writes.")
        return self.variable(name)

    @property
    def folder(self) -> Path:
        return Path(self.required("REPROBOT_FOLDER"))

    @property
    def run_id(self) -> int:
        return int(self.required("GITHUB_RUN_ID"))

    @property
    def run_url(self) -> str:
        return f"{self.required('GITHUB_SERVER_URL')}/{self.required('GITHUB_REPOSITORY')}/actions/runs/{self.run_id}"

    def payload(self) -> Any:
        return json.loads(Path(self.required("GITHUB_EVENT_PATH")).read_bytes())

    @cached_property
    def repository(self) -> Repository:
        return Repository(Transport.from_environment(self.environment, self.sleep), self.required("GITHUB_REPOSITORY"))

    def say(self, text: str) -> None:
        print(printable(text), flush=True)

    def annotate(self, level: Literal["warning", "error"], text: str) -> None:
        print(f"::{level} title=reprobot::{printable(shorten(text, 1000)).replace('%', '%25')}", flush=True)

    def output(self, name: str, value: str) -> None:
        with open(self.required("GITHUB_OUTPUT"), "a", encoding="utf-8") as outputs:
            print(f"{name}={' '.join(value.splitlines())}", file=outputs)

    def summarise(self, markdown: str) -> None:
        """Replace this step's summary."""
        Path(self.required("GITHUB_STEP_SUMMARY")).write_text(f"{markdown}\n", encoding="utf-8")
