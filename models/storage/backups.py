"""Sound copies of a model, even of one that a service is writing."""

from contextlib import ExitStack, closing
from pathlib import Path

from ...device.files import file_errors, replacing
from ...device.skeleton import InputError
from .database import Database, locked


def backup(path: str | Path, out: str | Path, *, overwrite: bool = False) -> None:
    """Copy a model as of its last save to `out`, which is then a model like any other.

    The copy is checked before it gets its name, so a damaged model never replaces a sound backup.
    """
    path, out = Path(path), Path(out)
    with closing(Database(path, writable=False)) as original, file_errors(out), ExitStack() as stack:
        if out.exists() and out.samefile(path):
            raise InputError(f"{out}: expected a name for the copy, got the model itself")
        if Path(f"{out.resolve()}.lock").exists():  # it has had a writer, which may still be running
            stack.enter_context(locked(out.resolve(), out))
        with replacing(out, overwrite) as draft:
            original.copy_to(draft)
            with closing(Database(draft, writable=False, shown_as=path)) as copy:
                copy.verify()
            Path(f"{out}-journal").unlink(missing_ok=True)  # SQLite would play it back into the copy
