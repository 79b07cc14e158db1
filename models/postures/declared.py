"""Features that a user declares, as TOML or as the same tables in Python. docs/explaining.md gives the form."""

from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ...device.files import read_toml
from ...device.skeleton import InputError, brief
from .measures import MEASURES
from .vocabulary import VOCABULARY, FeatureGroup, Vocabulary

Declared = dict[str, dict[str, Any]]

MAX_FEATURES = 200
MAX_NAME = 80
_KEYS = ("measure", "cuts", "features", "usual")
_SALIENCE = 2.5  # above that of any of ours: whoever declares a feature wants to hear of it


def read_declared(source: str | Path | Mapping[str, Any]) -> Declared:
    """Checked tables, from a TOML file or a mapping."""
    if isinstance(source, Mapping):
        return _checked(source)
    tables = read_toml(source)
    try:
        return _checked(tables)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def vocabulary_with(declared: Declared) -> Vocabulary:
    """Our groups, followed by the user's."""
    own = [group for name, table in declared.items() for group in _groups(name, table)]
    return Vocabulary([*VOCABULARY.groups, *own]) if own else VOCABULARY


def _checked(tables: Mapping[str, Any]) -> Declared:
    declared = {}
    for name, table in tables.items():
        try:
            declared[_text(name)] = _table(table)
        except InputError as error:
            raise InputError(f"group {brief(name)}: {error}") from None
    features = vocabulary_with(declared).features
    if len(features) - len(VOCABULARY.features) > MAX_FEATURES:
        raise InputError(f"expected at most {MAX_FEATURES} features of your own")
    [(commonest, times)] = Counter(feature.casefold() for feature in features).most_common(1)
    if times > 1:
        raise InputError(f"there is already a feature called {commonest!r}")
    return declared


def _table(table: Any) -> dict[str, Any]:
    table = {str(key).lower(): value for key, value in table.items()} if isinstance(table, Mapping) else {}
    if set(table) != set(_KEYS):
        raise InputError(f"expected a [heading] above the keys {', '.join(_KEYS)}; got {brief(list(table))}")
    measure = _text(_text(table["measure"]).lower().replace("_", " "))
    if measure not in MEASURES and f"left {measure}" not in MEASURES:
        near = "".join(f"did you mean {name!r}? " for name in get_close_matches(measure, MEASURES, 1))
        raise InputError(f"unknown measure {measure!r}; {near}`posewords features` lists them")
    cuts, features = _listed(table["cuts"]), [_text(feature) for feature in _listed(table["features"])]
    unit = (MEASURES.get(measure) or MEASURES[f"left {measure}"]).unit
    low, high = {"degrees": (0, 180), "degrees/s": (0, 2000), "m": (-2, 2), "m/s": (-20, 20), "sine/s": (-20, 20)}.get(
        unit, (-1, 1)
    )
    if not all(isinstance(cut, int | float) and not isinstance(cut, bool) and low < cut < high for cut in cuts):
        raise InputError(f"cuts: expected numbers between {low} and {high} ({unit}), got {brief(cuts)}")
    if not cuts or len(features) != len(cuts) + 1 or cuts != sorted(set(cuts)):
        raise InputError(
            f"expected rising cuts and one feature more than cuts, got {len(features)} and cuts {brief(cuts)}"
        )
    spelled = {feature.casefold(): feature for feature in features}
    usual = [spelled.get(_text(feature).casefold()) for feature in _listed(table["usual"])]
    if not usual or None in usual:
        raise InputError(f"usual: expected one or more of the group's features, got {brief(table['usual'])}")
    return {"measure": measure, "cuts": [float(cut) for cut in cuts], "features": features, "usual": usual}


def _groups(name: str, table: dict[str, Any]) -> Iterator[FeatureGroup]:
    for side in ("",) if table["measure"] in MEASURES else ("left ", "right "):
        features, usual = (tuple(side + feature for feature in table[key]) for key in ("features", "usual"))
        measure = MEASURES[side + table["measure"]]
        yield FeatureGroup(measure, tuple(table["cuts"]), features, _SALIENCE, frozenset(usual), name)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _text(value: Any) -> str:
    text = " ".join(value.split()) if isinstance(value, str) else ""
    if not 0 < len(text) <= MAX_NAME or not text.isprintable():
        raise InputError(f"expected a name of 1 to {MAX_NAME} printable characters, got {brief(value)}")
    return text
