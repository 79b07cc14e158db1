"""What a person can teach, as methods. A Teacher carries them out on a model, and a Client on a running service."""

import math
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from typing import Any, Literal

import numpy as np
from typing_extensions import Self

from ..diary.days import Moment, seconds_of, zone_named
from ..episodes import Clip, pieces, unbroken
from .calls import call, finish
from .exported import in_parts

Reply = dict[str, Any]
Which = int | str  # a cluster's id, or its name in any letter case
Order = Literal["id", "time", "often", "recent", "newest", "name"]
Episodes = int | Iterable[int]


class Teaching(ABC):
    """A *group* is a cluster with a name, and the episodes placed in it are its examples.

    A change is on disk when its method returns, and `undo` takes it back. docs/protocol.md describes the replies.
    Each `call` is an ordinary method, except on an AsyncClient.
    """

    _frames_in_a_part: float = math.inf

    @abstractmethod
    def command(self, op: str, **arguments: Any) -> Reply:
        """Carry out one operation by its name."""

    @call
    async def clusters(self, words: str | None = None, *, order: Order = "id") -> list[Reply]:
        """The known activities, or those whose title or description says some words."""
        return (await self._ask("clusters", words=words, order=order))["clusters"]

    @call
    async def name(self, cluster: Which, name: str | None) -> Reply:
        """Name a cluster, which makes a few of its episodes examples. A name in use joins the two; None unnames it."""
        return await self._ask("name", cluster=cluster, name=name)

    @call
    async def configure(
        self, group: Which, *, kind: Literal["gesture", "lasting", "auto"] | None = None,
        sensitivity: float | None = None, hold: float | None = None, cooldown: float | None = None,
        other_hand: bool | Literal["auto"] | None = None,
    ) -> Reply:  # fmt: skip
        """Change those of a name's settings that are given. "auto" leaves a choice to its examples again."""
        timing = {"hold": hold, "cooldown": cooldown}
        return await self._ask(
            "configure", group=group, kind=kind, sensitivity=sensitivity, other_hand=other_hand, **timing
        )

    @call
    async def teach(self, name: str, clip: Clip) -> Reply:
        """Add one body's skeletons to a group, which is made if it is new."""
        return await Teaching.teach_all.as_written(self, [(name, clip)])

    @call
    async def teach_all(self, examples: Iterable[tuple[str, Clip]]) -> Reply:
        """As `teach`, for many pairs of a name and a clip. All are taught, as one step, or none is."""
        return await self._upload("teach", "examples", (({"name": name}, clip) for name, clip in examples))

    @call
    async def demonstrate(
        self, name: str, seconds: float = 5.0, *, body: int | str | None = None, sensor: str | None = None,
        keep: bool = True,
    ) -> "Take":  # fmt: skip
        """Teach what someone does for the next seconds, and return after them. An interrupt cancels it.

        With two in view, give a body's id, or "moving" for whoever moves most. Without `keep`, nothing is taught until
        the Take is kept.
        """
        reply = await self._watching("demonstrate", name=name, seconds=seconds, body=body, sensor=sensor, keep=keep)
        return Take(reply, None if keep else self)

    @call
    async def cancel(self, take: str | None = None) -> Reply:
        """Stop every demonstration that is under way and drop every take that is not kept, or only the one given."""
        return await self._ask("cancel", take=take)

    @call
    async def takes(self) -> list[Reply]:
        """The demonstrations that are under way, with the seconds `left`, and those that wait to be kept."""
        return (await self._ask("takes"))["takes"]

    @call
    async def meters(self, *, body: int | str | None = None, sensor: str | None = None) -> Reply:
        """How near those in view have lately come to starting each name. Measuring begins with the first call."""
        return await self._ask("meters", body=body, sensor=sensor)

    @call
    async def starts(self) -> list[Reply]:
        """The open and the latest episodes of names, the newest first, and whether each was called `wrong`."""
        return (await self._ask("starts"))["starts"]

    @call
    async def wrong(self, episode: int | None = None, *, group: Which | None = None) -> Reply:
        """Say that a start was wrong: that with this id, or else the latest of any name or of one. It may be open."""
        return await self._ask("wrong", episode=episode, group=group)

    @call
    async def nothing(
        self, clips: Clip | Iterable[Clip] | None = None, *, seconds: float | None = None,
        body: int | str | None = None, sensor: str | None = None,
    ) -> Reply:  # fmt: skip
        """Say that no name is in these clips of any length, or else in what someone does for the next five seconds."""
        live = {"seconds": seconds, "body": body, "sensor": sensor}
        if clips is None:
            return await self._watching("nothing", **live)
        stretches = (part for clip in ([clips] if isinstance(clips, Clip) else clips) for part in unbroken(clip))
        lasting = (({}, clip) for clip in stretches if len(set(clip.times)) > 1)
        return await self._upload("nothing", "clips", lasting, **live)

    @call
    async def place(self, episodes: Episodes, group: Which) -> Reply:
        """Put episodes in a group. A new name makes a new group."""
        return await self._ask("place", episodes=_listed(episodes), group=group)

    @call
    async def unplace(self, episodes: Episodes) -> Reply:
        """Take episodes out of their group, or back from the odds and ends."""
        return await self._ask("unplace", episodes=_listed(episodes))

    @call
    async def reject(self, episodes: Episodes, group: Which | None = None) -> Reply:
        """Say that episodes do not belong in a group. Without one, they belong in none: they are odds and ends."""
        return await self._ask("reject", episodes=_listed(episodes), group=group)

    @call
    async def suggest(self, group: Which | None = None, count: int = 10) -> Reply:
        """The unsorted episodes that best fit one group, or each, and in words what the sorting goes by."""
        return await self._ask("suggest", group=group, count=count)

    @call
    async def accept(self, group: Which | None = None, confidence: float = 0.8) -> Reply:
        """Place every suggestion of at least this confidence, for one group or for all."""
        return await self._ask("accept", group=group, confidence=confidence)

    @call
    async def combine(self, cluster: Which, into: Which) -> Reply:
        """Make two clusters one. `into` keeps its id, and its name if it has one."""
        return await self._ask("combine", cluster=cluster, into=into)

    @call
    async def split(self, cluster: Which, episodes: Episodes | None = None, name: str | None = None) -> Reply:
        """Move some of a cluster's episodes to a new one: those given, or else its smaller natural half."""
        return await self._ask(
            "split", cluster=cluster, episodes=None if episodes is None else _listed(episodes), name=name
        )

    @call
    async def forget(self, cluster: Which) -> Reply:
        """Remove a cluster. Its episodes stay, unsorted."""
        return await self._ask("forget", cluster=cluster)

    @call
    async def recluster(self) -> Reply:
        """Move stored episodes to the clusters that fit best, and join clusters of one activity. Examples stay."""
        return await self._ask("recluster")

    @call
    async def undo(self, step: int | None = None) -> Reply:
        """Take back the last change, whoever made it. Given a `step`, refuse if that is no longer the last."""
        return await self._ask("undo", step=step)

    @call
    async def redo(self, step: int | None = None) -> Reply:
        """Make again the change that was undone last. Given a `step`, refuse if that is another."""
        return await self._ask("redo", step=step)

    @call
    async def steps(self) -> list[Reply]:
        """The changes that can be undone or redone, the oldest first: `id`, `description`, `utc` and `undone`."""
        return (await self._ask("steps"))["steps"]

    @call
    async def erase(
        self, episodes: Episodes | None = None, *, sensor: str | None = None, body: int | str | None = None,
        since: float | None = None, until: float | None = None, everything: bool = False, keep_taught: bool = False,
    ) -> Reply:  # fmt: skip
        """Erase for good what was seen and fits all that is given, or `everything`. It ends all undoing."""
        listed = None if episodes is None else _listed(episodes)
        filters = {"sensor": sensor, "body": body, "since": since, "until": until}
        return await self._ask("erase", episodes=listed, everything=everything, keep_taught=keep_taught, **filters)

    @call
    async def preview_erase(
        self, episodes: Episodes | None = None, *, sensor: str | None = None, body: int | str | None = None,
        since: float | None = None, until: float | None = None, everything: bool = False, keep_taught: bool = False,
    ) -> Reply:  # fmt: skip
        """What `erase` would answer now. It changes nothing."""
        listed = None if episodes is None else _listed(episodes)
        filters = {"sensor": sensor, "body": body, "since": since, "until": until}
        return await self._ask(
            "preview_erase", episodes=listed, everything=everything, keep_taught=keep_taught, **filters
        )

    @call
    async def export_names(self, names: Which | Iterable[Which] | None = None, *, odds_and_ends: bool = False) -> Reply:
        """All taught names or some, with their settings, examples and wrong starts, for another's `import_names`.

        Nothing says who was seen, when or by which sensor. The `odds_and_ends` are included only if asked for.
        """
        query = {"only": _chosen(names), "odds_and_ends": odds_and_ends}
        first = page = await self._ask("export_names", **query)
        episodes = list(first["episodes"])
        while page["next"] is not None:
            page = await self._ask("export_names", after=page["next"], edition=first["edition"], **query)
            episodes += page["episodes"]
        return {key: first[key] for key in ("names", "without_examples", "withheld")} | {"episodes": episodes}

    @call
    async def import_names(
        self, exported: Reply, names: str | Iterable[str] | None = None, *,
        existing: Literal["join", "replace", "skip"] = "join",
    ) -> Reply:  # fmt: skip
        """Take all or some of the names that `export_names` gave, as one step. Taking them again changes nothing.

        A name that is `existing` here gains the examples, or is replaced by the one given, or is left as it is.
        """
        parts: list[Reply] = [{"episodes": own} for own in in_parts(exported)]
        parts.append({"names": exported["names"], "only": _chosen(names), "existing": existing})
        upload = {"upload": uuid.uuid4().hex, "parts": len(parts)}
        return [await self._ask("import_names", part=n, **upload, **own) for n, own in enumerate(parts, 1)][-1]

    @call
    async def episodes(
        self, words: str | None = None, *, like: int | None = None, since: float | None = None,
        until: float | None = None, cluster: Which | None = None,
        state: Literal["unsorted", "placed", "aside"] | None = None, ids: Episodes | None = None, offset: int = 0,
        count: int = 50, likely: bool = True,
    ) -> Reply:  # fmt: skip
        """Search by words, by likeness to an episode, or by UTC time; the best or newest first, with likely groups."""
        filters = {"since": since, "until": until, "cluster": cluster, "state": state, "likely": likely}
        listed = None if ids is None else _listed(ids)
        return await self._ask("episodes", words=words, like=like, ids=listed, offset=offset, count=count, **filters)

    @call
    async def clip(self, episode: int | None = None, *, take: str | None = None) -> Clip:
        """The skeletons that were kept of an episode, or of an alarm, which may still be open, or of a take."""
        reply = await self._ask("clip", episode=episode, take=take)
        return Clip(np.array(reply["times"]), np.frombuffer(reply["joints"], "<f4").reshape(-1, 15, 3), reply["moving"])

    @call
    async def alarms(
        self, since: Moment | None = None, until: Moment | None = None, *, sensor: str | None = None,
        unacknowledged: bool = False, ids: Episodes | None = None, offset: int = 0, count: int = 50,
    ) -> Reply:  # fmt: skip
        """The `total` of alarms that fit, and a page of those `alarms`, the newest first. Dates are local."""
        filters = {"sensor": sensor, "unacknowledged": unacknowledged, "ids": None if ids is None else _listed(ids)}
        span = {"since": seconds_of(since), "until": seconds_of(until, end=True)}
        return await self._ask("alarms", offset=offset, count=count, **span, **filters)

    @call
    async def acknowledge(self, ids: Episodes | None = None, *, everything: bool = False) -> Reply:
        """Say that a person has seen these alarms, or all. It teaches nothing, and ends none that is open."""
        return await self._ask("acknowledge", ids=None if ids is None else _listed(ids), everything=everything)

    @call
    async def normal(self, id: int, name: str | None = None) -> Reply:
        """Say that what an alarm saw is normal, which also acknowledges it. With a `name`, it is an example of that."""
        return await self._ask("normal", id=id, name=name)

    @call
    async def diary(
        self, since: Moment | None = None, until: Moment | None = None, *, zone: str | None = None,
        sensor: str | None = None, timeline: bool = True,
    ) -> Reply:  # fmt: skip
        """Who did what, when and for how long: today, on a date, or from `since` to `until` or now.

        A number is UTC seconds. Dates and naive times are in `zone`, an IANA name, or else in this machine's.
        A date as `until` counts to its end.
        """
        local = zone_named(zone)
        if until is None and isinstance(since, date) and not isinstance(since, datetime):
            until = since
        span = {"since": seconds_of(since, local), "until": seconds_of(until, local, end=True)}
        return await self._ask("diary", zone=local.key, sensor=sensor, timeline=timeline, **span)

    @call
    async def stretch(self, episodes: Episodes, since: float, until: float) -> Reply:
        """The `parts` of an entry in the diary's timeline that can be replayed, each as some seconds of a `clip`."""
        return await self._ask("stretch", episodes=_listed(episodes), since=since, until=until)

    async def _ask(self, op: str, **arguments: Any) -> Reply:
        return self.command(op, **arguments)

    async def _upload(self, op: str, key: str, clips: Iterable[tuple[Reply, Clip]], **more: Any) -> Reply:
        """Send clips, each with some keys of its own, in as many messages as they need."""
        parts, size = [[]], 0
        for own, (times, joints, moving) in ((own, piece) for own, clip in clips for piece in pieces(clip)):
            if (size := size + len(times) + 3) > self._frames_in_a_part:
                parts.append([])
                size = len(times) + 3
            packed = np.asarray(joints, "<f4").tobytes()
            parts[-1].append(own | {"times": times.tolist(), "joints": packed, "moving": moving})
        upload = {"upload": uuid.uuid4().hex, "parts": len(parts), **more}
        return [await self._ask(op, **{key: own}, part=n, **upload) for n, own in enumerate(parts, 1)][-1]

    async def _watching(self, op: str, **arguments: Any) -> Reply:
        take = uuid.uuid4().hex
        try:
            return await self._ask(op, take=take, **arguments)
        except (Exception, GeneratorExit):
            raise
        except BaseException:  # an interrupt, or the cancelling of a task
            with suppress(Exception):  # the interrupt matters more than a service that is gone
                await self._ask("cancel", take=take)
            raise


class Take(dict[str, Any]):
    """The reply to a demonstration."""

    def __init__(self, reply: Reply, keeper: Teaching | None) -> None:
        super().__init__(reply)
        self._keeper = keeper

    @property
    def description(self) -> str:
        """What was seen, in words."""
        return self["description"]

    @property
    def warnings(self) -> list[str]:
        """Sentences that say why it may be a bad example."""
        return self.get("warnings", [])

    @property
    def conflicts(self) -> list[str]:
        """The other names that it resembles."""
        return self.get("conflicts", [])

    def keep(self) -> Self:
        """Teach it, if that has not been done. It then has the keys of the change."""
        return finish(self._keep())

    async def _keep(self) -> Self:
        if self._keeper:
            self.update(await self._keeper._ask("keep", take=self["take"]))
            self._keeper = None
        return self


def _listed(episodes: Episodes) -> list[int]:
    return list(episodes) if isinstance(episodes, Iterable) else [episodes]


def _chosen(names: Which | Iterable[Which] | None) -> list[Which] | None:
    return None if names is None else [names] if isinstance(names, int | str) else list(names)
