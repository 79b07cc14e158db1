"""Finds and loads the SDK's parts. For the child process only: a library cannot be unloaded, and may crash."""

import ctypes
import importlib
import os
import sys
from pathlib import Path
from typing import Any

from ..supervised.job import BrokenLinkError
from .settings import KinectSettings

MODEL = "dnn_model_2_0_op11.onnx"

if sys.platform == "win32":
    _HOME = Path(os.environ.get("PROGRAMFILES", "C:/Program Files"), "Azure Kinect Body Tracking SDK")
    _FOLDERS = [_HOME / "sdk/windows-desktop/amd64/release/bin", _HOME / "tools"]
    _TRACKER = str(_FOLDERS[0] / "k4abt.dll")
    _COMPANIONS = ["directml.dll", "onnxruntime.dll"]  # the second needs the first
else:
    _FOLDERS = [Path("/usr/bin"), Path("/usr/local/bin")]
    _TRACKER = "libk4abt.so.1.1"
    _COMPANIONS = []


def environment(settings: KinectSettings) -> dict[str, str]:
    """For the child. The libraries open their companions by name, so their folders go first on the search path."""
    variables = dict(os.environ)
    folders = [Path(library).absolute().parent for library in (settings.k4a_library, settings.k4abt_library) if library]
    search = "LD_LIBRARY_PATH"
    if sys.platform == "win32":
        if settings.k4a_library:
            variables["K4A_DLL_DIR"] = str(folders[0])
        search, folders = "PATH", folders + _FOLDERS
    if folders:
        variables[search] = os.pathsep.join(filter(None, [*map(str, folders), variables.get(search)]))
    return variables


def load_pyk4a(settings: KinectSettings) -> Any:
    """The module, with the one libk4a that this process will use."""
    if settings.k4a_library:
        _load("pyk4a", str(Path(settings.k4a_library).absolute()))
    try:
        pyk4a = importlib.import_module("pyk4a")
    except ImportError as error:
        cause = "is not installed" if error.name == "pyk4a" else f"does not load: {error.__cause__ or error}"
        raise BrokenLinkError("pyk4a", f"pyk4a {cause}") from None
    # Offers pyk4a's libk4a to the tracker. A second copy, under another name, would reject every capture.
    _load("pyk4a", pyk4a.k4a_module.__file__)
    return pyk4a


def load_tracker(settings: KinectSettings) -> ctypes.CDLL:
    """libk4abt, as yet without declared types.

    Windows has libraries of its own under the names of the tracker's companions, and looks there before PATH. One
    that is loaded already comes before both, so the SDK's are loaded first, by their full paths.
    """
    for name in _COMPANIONS:
        if found := next((path for path in _places(settings, name) if path.is_file()), None):
            _load("libraries", str(found.absolute()))
    return _load("libraries", str(Path(settings.k4abt_library).absolute()) if settings.k4abt_library else _TRACKER)


def find_model(settings: KinectSettings) -> Path:
    """The tracker's model, as an absolute path."""
    places = [Path(settings.tracker_model)] if settings.tracker_model else _places(settings, MODEL)
    for path in places:
        if path.is_file():
            return path.absolute()
    raise BrokenLinkError("model", f"the tracker's model is not at {' or '.join(map(str, places))}")


def _places(settings: KinectSettings, name: str) -> list[Path]:
    beside = [Path(settings.k4abt_library).parent] if settings.k4abt_library else []
    return [folder / name for folder in beside + _FOLDERS]


def _load(link: str, name: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(name, ctypes.RTLD_GLOBAL, winmode=0)  # winmode 0 searches PATH for what it depends on
    except OSError as error:
        raise BrokenLinkError(link, f"cannot load {name}: {str(error).removeprefix(f'{name}: ')}") from None
