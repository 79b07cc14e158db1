"""The calls that the blocking client and the asyncio client share."""

import difflib
import inspect
import math
import warnings
from abc import abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

from ...device.skeleton import Pose
from ...models.episodes import MOST_FRAMES
from ...models.events import Activity, Anomaly, Episode, Event
from ...models.teaching.calls import call
from ...models.teaching.interface import Teaching
from ...models.validation import converted
from .. import protocol
from ..events import End, Status
from ..protocol import HOST, PORT, Message, ServiceError, ServiceTimeout
from ..server import history
from .episodes import name_key
from .link import Link
from .missed import Missed
from .state import MAX_AGE


class BaseClient(Link, Teaching):
    _frames_in_a_part = 2 * MOST_FRAMES + 60  # so that a message stays under its limit

    def __init__(
        self, port: int = PORT, host: str = HOST, *, topics: Iterable[str] | None = None, timeout: float = 5.0,
        keys: str | Path | None = None, max_age: float = MAX_AGE, newest: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(port, host, topics, timeout, keys, max_age, newest)
        self._checked: set[str] = set()  # the keys of names that were looked up
        self._unchecked: dict[str, str] = {}  # names that have yet to be, by their keys
        self._prepare()

    @abstractmethod
    def _prepare(self) -> None:
        """The rest of the constructor."""

    # Events

    @call
    async def receive(self, wait: float = 0.0) -> Event | None:
        """The next event, or None if there is none within `wait` seconds: for a program with a loop of its own."""
        return await self._receive(monotonic() + wait)

    @call
    async def run(self, *, until_end: bool = False) -> None:
        """Do nothing but call the callbacks: until the client is closed, or until a sensor's stream ends."""
        while (event := await self._following(until_end)) and not (until_end and isinstance(event, End)):
            pass

    @call
    async def held(self, name: str) -> bool | None:
        """Whether anyone is doing a named activity now, however many events are still unread. It calls no callbacks.

        None means unknown: the link is lost, or someone was hidden or lost while doing it. That lasts until they are
        seen to start something else with that arm down, or until anyone starts the activity again.
        """
        self._check_open()
        key = str(self._looked_up(converted("name", name, str)))
        await self._check_names()
        await self._refresh()
        return self._episodes.held(key) if self._current else None

    # Commands

    @call
    async def state(self) -> list[Activity]:
        """What everyone in view is doing now, however many events are still unread."""
        return [protocol.build_event(Activity, body) for body in (await self._ask("state"))["bodies"]]

    @call
    async def open_episodes(self) -> list[Episode]:
        """The start of each episode that has not ended, with its latest `side` and `pointing`."""
        return [protocol.build_event(Episode, episode) for episode in (await self._ask("state"))["episodes"]]

    @call
    async def open_alarms(self) -> list[Anomaly]:
        """The start of each alarm that has not ended."""
        return [protocol.build_event(Anomaly, alarm) for alarm in (await self._ask("state"))["alarms"]]

    @call
    async def status(self) -> Status:
        """The service's health now."""
        return protocol.build_event(Status, await self._ask("status"))

    @call
    async def history(
        self, topics: Iterable[str] | None = None, *, since: float | None = None, until: float | None = None
    ) -> list[Event]:
        """Past events, the oldest first, from earlier runs too if the service has a model file. Times are UTC.

        It keeps `episode`, `novel`, `unusual`, `anomaly` and `cluster`, with a `restart` where a run begins.
        """
        listed = list(history.KINDS) if topics is None else [topics] if isinstance(topics, str) else list(topics)
        messages = await self._history({"topics": listed, "since": since, "until": until}, self.timeout)
        return [_past_event(each) for each in messages]

    @call
    async def missed(self) -> list[Event]:
        """Now, the events that would come in the place of each Gap and Restart so far. The oldest come first.

        They are then not read a second time, though they still call their callbacks in their turn.
        """
        while True:
            places = self._places_missed()
            messages = await self._fetch(Missed([span for place in places for span in place.ranges]), self.timeout)
            if places == self._places_missed():  # or else another task has been reading
                break
        for place in places:
            place.handed_over = True
        return [_past_event(each) for each in messages]

    @call
    async def freeze(self, frozen: bool = True) -> None:
        """Stop the service's learning, or let it learn again."""
        await self._ask("freeze", frozen=frozen)

    @call
    async def pose(self, pose: Pose | None, sensor: str | None = None) -> None:
        """Say where a sensor stands, or every sensor, until said again. It serves the frames that carry no pose."""
        await self._ask("pose", sensor=sensor, pose=None if pose is None else Pose(*pose)._asdict())

    @call
    async def command(self, op: str, **arguments: Any) -> Message:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Send any command and return its reply, or raise ServiceError. To retry safely, give a `request_id`."""
        return await self._request(op, arguments, self.timeout)

    async def _following(self, until_end: bool) -> Event | None:
        """The next event however long it takes, or None if the client is closed meanwhile."""
        try:
            return await self._receive(math.inf, until_end)
        except ServiceError as error:
            if error.code != "closed" or self._open or self.instance is None:
                raise
            return None

    def _places_missed(self) -> list[Missed]:
        places = [*self._unfetched, *(each.event for each in self._ready if isinstance(each.event, Missed))]
        return [place for place in places if not place.handed_over]

    def _looked_up(self, activity: str | int) -> str | int:
        if isinstance(activity, str) and name_key(activity) not in self._checked:
            self._unchecked.setdefault(name_key(activity), activity)
        return super()._looked_up(activity)

    async def _check_names(self) -> None:
        """An unknown name may yet be taught, so it is only warned of, once."""
        unchecked, self._unchecked, names = self._unchecked, {}, None
        self._checked.update(unchecked)
        if unchecked and self._linked:
            with suppress(ServiceTimeout):
                names = (await self._ask("state")).get("names")
        known = {name_key(name): name for name in names or ()}
        for key, activity in unchecked.items():
            if names is not None and key not in known:
                like = "".join(f" Did you mean {known[near]!r}?" for near in difflib.get_close_matches(key, known, 1))
                _warn(f"No activity is named {activity!r}, so it cannot start until it is taught.{like}")


def _past_event(message: Message) -> Event:
    return protocol.build_event(history.KINDS[message["topic"]], message)


def _warn(message: str) -> None:
    """Warn of the program's own line, however deep in this package we are."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("posewords."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
