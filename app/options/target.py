"""What a command teaches or asks: a model file, or else a running service."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import click

from ...device import InputError
from ...models.teaching.interface import Reply, Teaching, Which
from ...stream import Client
from ..output.terminal import compile_first, note
from . import common as options

PAGE = 500  # the most episodes or alarms in one reply
_MANY = 50  # examples, from which learning takes long enough to be mentioned


@dataclass(frozen=True)
class Target:
    model: Path | None
    host: str
    port: int
    keys: Path | None
    timeout: float

    @contextmanager
    def open(self, access: Literal["read", "write", "create"] = "read") -> Iterator[Teaching]:
        """Reading takes no lock, so it works on the file of a running service."""
        if self.model is None:
            with Client(self.port, self.host, keys=self.keys, timeout=self.timeout, topics=()) as client:
                yield client
            return
        if access != "create" and not self.model.exists():
            raise InputError(f"{self.model}: no such model")
        from ...models import Model, Teacher
        from ...models.model import examples_to_learn

        with Model(self.model, write=access != "read") as model:
            if access != "read":
                compile_first()
            yield Teacher(model)
            if access != "read" and (examples := examples_to_learn(model)) >= _MANY:
                note(f"Learning from {examples:,} examples. This takes some seconds.")


def chosen(command: options.Command) -> options.Command:
    """A model file or a service's address, as the argument `target`."""
    model = {"type": options.FILE, "help": "A model file, in place of a running service."}
    return options.group("target", Target, model=model, **options.ADDRESS)(options.address_from_config(command))


def which(text: str) -> Which:
    """An argument that means a cluster: digits are its id, and anything else is its name."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else text


def contents(reply: Reply) -> Reply:
    """A reply without the wire's envelope, and so the same from a file and from a service."""
    return {key: value for key, value in reply.items() if key not in ("v", "ok", "request_id", "instance")}


def every_page(
    ask: Callable[..., Reply], key: str, filters: dict[str, Any], most: int | None
) -> tuple[list[Reply], int]:
    """Each row once, though a service may store more between two pages; and how many match."""
    rows: dict[int, Reply] = {}
    offset = 0
    while True:
        reply = ask(**filters, offset=offset, count=PAGE if most is None else min(PAGE, most - offset))
        rows |= {row["id"]: row for row in reply[key]}
        offset += PAGE
        if offset >= min(reply["total"], most or reply["total"]):
            return list(rows.values()), reply["total"]


def cluster_option(name: str, help: str) -> options.Decorator:
    return click.option(name, type=which, metavar="ID|NAME", help=help)
