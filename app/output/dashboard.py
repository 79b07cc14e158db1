"""The live view of `posewords watch`. Every cell is a Text, so that nobody's name is read as markup."""

from collections import deque
from time import monotonic

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ...models.events import Activity, Anomaly, Episode, Event, Novel, Unusual
from ...stream import Client, Gap, Restart, ServiceTimeout
from .formatting import HEADINGS, is_notable, label, problems, sensor_cells, tell
from .terminal import plain

_REFRESH = 0.15  # seconds between pictures
_REWORD = 5.0  # seconds for which descriptions are kept: they cost the service more than the rest
_STYLES: dict[type, str] = {Novel: "green", Unusual: "red", Anomaly: "bold red", Gap: "yellow", Restart: "yellow"}


class Dashboard:
    """Who is doing what, each sensor's health, and the latest events."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._status = client.status()
        self._bodies: list[Activity] = []
        self._descriptions: dict[int | None, str] = {}
        self._latest: deque[Event] = deque(maxlen=100)
        self._described = monotonic()
        self._gone = False

    def show(self) -> None:
        """Fill the terminal, and keep it current until interrupted."""
        console = Console()
        with Live(console=console, screen=True, auto_refresh=False) as live:
            while True:
                self.update()
                live.update(self.picture(console.height), refresh=True)

    def update(self) -> None:
        """Listen for a moment, then ask how things stand."""
        try:
            deadline = monotonic() + _REFRESH
            while monotonic() < deadline and (event := self._client.receive(deadline - monotonic())):
                self._take_in(event)
            self._status = self._client.status()
            self._bodies = [body for body in self._client.state() if not body.furniture]
            unknown = {body.cluster for body in self._bodies} - {None, *self._descriptions}
            if unknown or monotonic() - self._described > _REWORD:
                self._described = monotonic()
                self._descriptions = {cluster["id"]: cluster["description"] for cluster in self._client.clusters()}
            self._gone = False
        except ServiceTimeout:
            self._gone, self._bodies = True, []

    def picture(self, height: int) -> Group:
        """The view, with as many events as fit in this many lines."""
        status = self._status
        summary = "not answering; waiting for it to come back" if self._gone else tell(status, sensor=True)
        title = f"posewords at {self._client.host}:{self._client.port}: {summary}"
        head = [_text(title, "bold red" if self._gone else "bold")]
        head += [_text(problem, "yellow") for problem in problems(status)]
        sensors, people = self._sensors(), self._people()
        free = max(1, height - len(head) - sensors.row_count - people.row_count - 8)
        latest = list(self._latest)[-free:]
        notable = [_text(tell(event, sensor=True), _STYLES.get(type(event), "")) for event in latest]
        return Group(*head, "", people, "", sensors, "", _text("Latest (Ctrl-C leaves)", "bold"), *notable)

    def _take_in(self, event: Event) -> None:
        if isinstance(event, Episode | Novel):
            self._descriptions[event.cluster] = event.description
        elif isinstance(event, Restart):
            self._descriptions.clear()
        if is_notable(event) or isinstance(event, Gap | Restart):
            self._latest.append(event)

    def _people(self) -> Table:
        table = _table("Sensor", "Body", "Doing", "Novelty", "Description", empty="Nobody is in view.")
        for body in self._bodies:
            novelty = _text(f"{body.novelty:.2f}", "green" if body.familiar else "yellow")
            doing, words = _text(label(body.cluster, body.name), "bold"), self._descriptions.get(body.cluster, "")
            table.add_row(_text(body.sensor), _text(body.body), doing, novelty, _text(words))
            table.caption = None
        return table

    def _sensors(self) -> Table:
        table = _table(*map(str.capitalize, HEADINGS), empty="No sensor has sent a frame.")
        for name, sensor in {} if self._gone else self._status.sensors.items():
            name, state, *figures = sensor_cells(name, sensor)
            colour = {"live": "green", "silent": "red", "suspended": "red"}.get(state, "dim")
            table.add_row(_text(name), _text(state, colour), *map(_text, figures))
            table.caption = None
        return table


def _text(value: object, style: str = "") -> Text:
    return Text(plain(value), style, no_wrap=True, overflow="ellipsis")


def _table(*columns: str, empty: str) -> Table:
    return Table(*columns, box=None, pad_edge=False, caption=empty, caption_justify="left")
