"""The form in which taught names pass from one model to another. It has no field for who was seen, when or where."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, msgpack
from msgspec.structs import replace

from ...device.skeleton import InputError, brief

PART_BYTES = 240_000  # of episodes in one message, which leaves room for its other keys


class ExportedName(Struct, frozen=True, forbid_unknown_fields=True):
    """A name, and the fields of its NameSettings."""

    name: str
    kind: Literal["gesture", "lasting"] | None = None
    sensitivity: float = 1.0
    hold: float = 0.0
    cooldown: float = 0.0
    other_hand: bool | None = None


class ExportedEpisode(Struct, frozen=True, forbid_unknown_fields=True):
    """A taught episode: its `skeletons` as they are stored, and what was said of it, with names in place of ids."""

    uid: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
    skeletons: bytes = b""
    moving: bool = False
    name: str | None = None
    placed: bool = False
    rejected: tuple[str, ...] = ()

    def about(self, names: Collection[str], odds_and_ends: bool) -> "ExportedEpisode | None":
        """With only what was said of these names, or None if that is nothing."""
        name = self.name if self.name in names else None
        placed = self.placed and (name is not None or (odds_and_ends and self.name is None))
        rejected = tuple(each for each in self.rejected if each in names)
        return replace(self, name=name, placed=placed, rejected=rejected) if placed or rejected else None


def in_parts(exported: Mapping[str, Any]) -> list[list[Any]]:
    """The episodes of an export, in lists that each fit in a message."""
    if not isinstance(exported, Mapping) or not {"names", "episodes"} <= exported.keys():
        raise InputError(f"expected what export_names returns, got {brief(exported)}")
    parts, size = [[]], 0
    for episode in exported["episodes"]:
        if (size := size + (own := len(msgpack.encode(episode)))) > PART_BYTES:
            parts.append([])
            size = own
        parts[-1].append(episode)
    return parts
