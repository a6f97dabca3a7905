"""The record of a run: the policy's spec, and how it was trained. Every checkpoint holds one."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from ..common.names import AGENT
from .spec import Input, PolicySpec

FORMAT = 2
RECORD = "actionlab.json"
"""The copy of the record in a run's folder, for people to read."""


@dataclass
class Record:
    task: str
    args: list[str]
    """The presets and overrides of training, without the back end and the device."""
    spec: PolicySpec
    agent: str = AGENT
    """The registration argument that named the agent."""
    physics: str | None = None
    seed: int | None = None
    num_envs: int | None = None
    conditions: dict[str, Any] = field(default_factory=dict)
    """The action terms' settings that are conditions of training, such as a delay, by dotted path."""
    agent_settings: dict[str, Any] = field(default_factory=dict)
    """The agent's settings that decide the shape of its networks, by dotted path."""
    critic_inputs: list[Input] | None = None
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each override that named a local file: its ``main`` file's name, its ``digest`` and its ``original`` path."""
    unrecorded: list[str] = field(default_factory=list)
    """Settings that a script changed in a way that no override can express."""

    def to_dict(self) -> dict[str, Any]:
        """Returns plain values, as JSON would give them back."""
        return json.loads(json.dumps({"format": FORMAT, **asdict(self)}))

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2) + "\n"

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Record:
        fields = {name: value for name, value in stored.items() if name != "format"}
        record = cls(**fields)
        record.spec = PolicySpec.from_dict(fields["spec"])
        if fields["critic_inputs"] is not None:
            record.critic_inputs = [Input(**term) for term in fields["critic_inputs"]]
        return record
