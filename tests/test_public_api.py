"""What users' programs rely on stays: the library's page, the command line and the ops, as `public.txt` records them.

After adding to them, run this file to record the additions. A line may grow, but none may go or lose a part.
"""

import inspect
import re
from importlib import import_module
from pathlib import Path

import click
import pytest

from posewords.app.cli import posewords
from posewords.stream.server.commands import OPS

RECORD = Path(__file__).with_name("public.txt")
PAGE = (Path(__file__).parents[1] / "docs/library.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^## `([\w.]+)`\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))


def documented(package):
    """Each public name of a package, with its public methods."""
    rows = re.findall(r"^\| (`.*?) \|(.*?)\|", SECTIONS[package], re.MULTILINE)
    return {name: re.findall(r"\w+", methods) for names, methods in rows for name in re.findall(r"\w+", names)}


def shape(value):
    """The parameters of a function or class, without types. An optional one ends in =."""
    if not (inspect.isfunction(value) or (inspect.isclass(value) and not issubclass(value, Exception))):
        return ""
    if getattr(value, "_is_protocol", False):  # each Python gives a protocol another signature
        return ""
    signature = inspect.signature(value)
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "")


def library():
    for package in SECTIONS:
        for name, methods in sorted(documented(package).items()):
            value = getattr(import_module(package), name)
            yield f"{package}.{name}{shape(value)}"
            yield from (f"{package}.{name}.{each}{shape(getattr(value, each))}" for each in sorted(methods))


def command_line(command=posewords, path="posewords"):
    names = [name for each in command.params for name in (*each.opts, *each.secondary_opts)]
    yield " ".join([path, *(name if name.startswith("-") else name.upper() for name in names)])
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in sorted(command.list_commands(context)):
            yield from command_line(command.get_command(context, name), f"{path} {name}")


def public():
    return [*library(), *command_line(), *(f"op {name}" for name in sorted(OPS))]


@pytest.mark.parametrize("package", SECTIONS)
def test_a_package_exports_just_what_the_manual_lists(package):
    assert sorted(import_module(package).__all__) == sorted(documented(package))


def test_nothing_public_has_changed_unrecorded():
    assert public() == RECORD.read_text(encoding="utf-8").splitlines()


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in public()), encoding="utf-8")
