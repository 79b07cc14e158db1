"""What a tracker's process is asked to do, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..process import Parent
from ..skeleton import Body, InputError


@dataclass(frozen=True)
class Job:
    """`work(parent, track)` runs in the child. It sends a Passed for each link, and then a Tracked for each picture.

    Without `track`, it only checks the software and any recording, and touches no camera. `links` has the steps from
    Python to a skeleton in the order in which they are tried, each with the advice for when it fails. They end with
    "tracker" and "frame". `owner` names the process in messages.
    """

    owner: str
    work: Callable[[Parent, bool], None]
    links: Mapping[str, str]
    environment: Mapping[str, str]


class Passed(NamedTuple):
    """A link that works, and what was found there."""

    link: str
    found: str


class Tracked(NamedTuple):
    """The people in one picture under the tracker's own ids, and how many pictures were dropped since the last."""

    time: float  # seconds on the camera's clock
    people: dict[int, Body]
    up: tuple[float, float, float] | None = None
    dropped: int = 0


class BrokenLinkError(InputError):
    """One link failed. `log` holds the last lines that the tracker's libraries wrote."""

    def __init__(self, link: str, problem: str, advice: str = "", log: tuple[str, ...] = ()) -> None:
        super().__init__(link, problem, advice, log)
        self.link, self.problem, self.advice, self.log = link, problem, advice, log

    def __str__(self) -> str:
        return f"{self.problem}. {self.advice}".rstrip()
