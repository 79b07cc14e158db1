"""What operations take from a caller, checked, and found in the catalog."""

import unicodedata

import numpy as np

from ...device.names import tidy
from ...device.skeleton import InputError, brief
from ..catalog.catalog import Catalog
from ..catalog.records import NameSettings
from ..catalog.titles import title_of
from ..episodes import MOST_FRAMES, Clip
from ..postures.featurizer import Featurizer
from ..postures.flat import in_metres
from ..postures.smoothing import FEWEST_SEEN
from ..validation import within
from .interface import Which

LONGEST_NAME = 100
MOST_RESULTS = 500
_RANGES = {"sensitivity": (0.25, 4), "hold": (0, 60), "cooldown": (0, 3600)}


def checked_name(name: object) -> str:
    """An activity's name, with its spaces and accents in one form."""
    own = tidy(name) if isinstance(name, str) else ""
    if not 0 < len(own) <= LONGEST_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in own):
        raise InputError(f"a name takes 1 to {LONGEST_NAME} printable characters, which {brief(name)} is not")
    return own


def checked_settings(settings: NameSettings) -> NameSettings:
    for key, limits in _RANGES.items():
        within(key, getattr(settings, key), *limits)
    return settings


def checked_example(name: str, times: list[float], joints: bytes, moving: bool = False) -> tuple[str, Clip]:
    return checked_name(name), checked_clip(times, joints, moving)


def checked_clip(times: list[float], joints: bytes, moving: bool = False) -> Clip:
    if not 2 <= len(times) <= MOST_FRAMES or len(joints) != 180 * len(times):
        raise InputError(f"example: expected 2 to {MOST_FRAMES} times, and 15 rows of 3 joints' numbers for each")
    clip = Clip(np.array(times, np.float64), np.frombuffer(joints, "<f4").reshape(-1, 15, 3), moving)
    if (np.diff(clip.times) < 0).any() or not 0 < times[-1] - times[0] < 3600:
        raise InputError("times: expected rising seconds, within one hour")
    return clip._replace(joints=in_metres(clip.times, clip.joints))


def is_seen(featurizer: Featurizer, clip: Clip) -> bool:
    seen = ~np.isnan(featurizer.cumulative_relevances(clip))
    return bool(np.count_nonzero(seen.mean(axis=1) >= FEWEST_SEEN) >= max(2, len(seen) / 3))


def check_seen(featurizer: Featurizer, name: str, clip: Clip) -> None:
    if not is_seen(featurizer, clip):
        raise InputError(f"{name}: too little of the body is seen to learn from; it takes both shoulders and an arm")


def find(catalog: Catalog, which: Which) -> int:
    id = catalog.named(checked_name(which)) if isinstance(which, str) else which
    if id is None or id not in catalog.clusters:
        called = f"activity called {brief(which)}" if isinstance(which, str) else title_of(which, None)
        raise InputError(f"there is no {called}; it may have been renamed, merged or forgotten")
    return id


def find_group(catalog: Catalog, which: Which) -> int:
    id = find(catalog, which)
    if catalog.name_of(id) is None:
        raise InputError(f"{title_of(id, None)} has no name yet; name it first")
    return id


def find_stored(catalog: Catalog, ids: list[int]) -> list[int]:
    if not ids:
        raise InputError("choose at least one episode")
    if missing := [id for id in ids if id not in catalog.stored]:
        raise InputError(f"episode {missing[0]}: no such episode is stored")
    return list(dict.fromkeys(ids))
