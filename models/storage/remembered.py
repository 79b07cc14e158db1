"""What a service was told by command, and keeps in its model for its next start."""

import json
from dataclasses import dataclass, field

import msgspec
from typing_extensions import Self

from ...device.skeleton import Pose


@dataclass
class Remembered:
    """Whether `freeze` has stopped learning, and each sensor's pose. That of None serves sensors that have no other."""

    frozen: bool = False
    poses: dict[str | None, Pose] = field(default_factory=dict)

    @classmethod
    def decode(cls, text: str | None) -> Self:
        if text is None:
            return cls()
        frozen, poses = msgspec.json.decode(text, type=tuple[bool, list[tuple[str | None, Pose]]])
        return cls(frozen, dict(poses))

    def encode(self) -> str:
        return json.dumps([self.frozen, list(self.poses.items())])

    def clear(self) -> None:
        self.frozen = False
        self.poses.clear()
