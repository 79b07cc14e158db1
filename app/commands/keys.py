"""Commands that make a service's keys, and say which clients it admits."""

from pathlib import Path

import click

from ...stream.keys import Keys
from ..options import common as options
from ..options import config
from ..output.terminal import note, say, say_json


def _of_service(command: options.Command) -> options.Command:
    folder = click.option("--keys", type=options.FOLDER, metavar="FOLDER", required=True, help="The service's keys.")
    return folder(config.option("Take --keys from the service's settings.", only=["keys"])(command))


@click.group()
def keys() -> None:
    """Make keys, and say which clients a service admits.

    \b
        posewords keys new --keys robot
        posewords keys add tablet tablet-keys --keys robot
        posewords serve --keys robot --host 0.0.0.0
        posewords watch --keys tablet-keys --host ROBOT    # on the tablet, with that folder
    """


@keys.command()
@_of_service
def new(keys: Path) -> None:
    """Make a service's keys, with no client allowed yet."""
    Keys(keys).create()
    note(f"Made a service's keys in {keys}. Give that folder to `serve` as --keys, and to the commands beside it.")


@keys.command()
@click.argument("name")
@click.argument("out", type=options.FOLDER)
@_of_service
def add(name: str, out: Path, keys: Path) -> None:
    """Make a client's keys in the folder OUT, and allow them."""
    Keys(keys).add(name, out)
    note(f"Allowed {name}. Move {out} to that client, in private, and give it there as --keys.")


@keys.command()
@click.argument("name")
@click.argument("file", type=options.FILE)
@_of_service
def allow(name: str, file: Path, keys: Path) -> None:
    """Allow a client that has keys already.

    FILE is a ZeroMQ certificate with its public key, such as its client.key.
    """
    Keys(keys).allow(name, file)
    note(f"Allowed {name}. It needs a copy of {keys / 'service.key'}.")


@keys.command("list")
@options.as_json("client")
@_of_service
def list_(as_json: bool, keys: Path) -> None:
    """List the allowed clients, with their public keys."""
    folder = Keys(keys)
    folder.service()
    allowed = folder.allowed()
    if as_json:
        say_json(*({"name": name, "key": key.decode()} for name, key in allowed.items()))
    elif allowed:
        say(*(f"{key.decode()}  {name}" for name, key in allowed.items()))
    if not allowed:
        note("No client is allowed yet. `posewords keys add` makes one.")


@keys.command()
@click.argument("name")
@_of_service
def revoke(name: str, keys: Path) -> None:
    """End a client's connections, and refuse its next."""
    Keys(keys).revoke(name)
    note(f"{name} can no longer connect. A running service cuts it off within a second.")
