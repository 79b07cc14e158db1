"""The one interface through which frames arrive."""

from collections.abc import Iterable

from .skeleton import Frame

Source = Iterable[Frame]
