"""What all our pages share. They have no scripts, and fetch nothing."""

from collections.abc import Iterable
from pathlib import Path

from ...device import InputError
from ...device.files import replacing
from ..output.terminal import note
from .drawing import text

_STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")


def framed(kind: str, title: str, summary: str, body: str) -> str:
    """A whole page. Only `body` is HTML."""
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        f"<title>{text(title)} · posewords</title><style>\n{_STYLE}</style></head>\n"
        f'<body><header><p class="soft">posewords {kind}</p><h1>{text(title)}</h1><p class="soft">{text(summary)}</p>'
        f"</header>\n<main>{body}</main></body></html>\n"
    )


def write_page(out: Path, page: str, overwrite: bool, sources: Iterable[Path | None]) -> None:
    """Write a page, but never over one of the files that it was made from."""
    if out.exists() and any(source and out.samefile(source) for source in sources):
        raise InputError(f"{out}: that is the model or the recording; give another name for the page")
    with replacing(out, overwrite) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    note(f"Wrote {out}")
