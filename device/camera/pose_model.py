"""Finds MediaPipe's pose model, or downloads it once."""

import hashlib
import logging
import os
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from platformdirs import user_cache_path

from ..files import replacing
from ..skeleton import InputError, shown
from ..supervised.job import BrokenLinkError

log = logging.getLogger(__name__)

VARIABLE = "POSEWORDS_POSE_MODEL"
NAME = "pose_landmarker_full.task"
URL = f"https://storage.googleapis.com/mediapipe-models/pose_landmarker/pose_landmarker_full/float16/1/{NAME}"
SHA256 = "5134a3aad27a58b93da0088d431f366da362b44e3ccfbe3462b3827a839011b1"
ADVICE = f"Give MediaPipe's {NAME} as --pose-model or {VARIABLE}, or give neither to have it downloaded."

_MAX_BYTES = 20_000_000
_PATIENCE_SECONDS = 15.0


def find_pose_model(given: str | Path | None) -> Path:
    """The model that is given, or that the environment names, or else the cached one."""
    if named := given or os.environ.get(VARIABLE):
        path = Path(named).expanduser().absolute()
        if not path.is_file():
            raise BrokenLinkError("model", f"the pose model is not at {named}", ADVICE)
        return path
    path = Path(os.environ.get("POSEWORDS_HOME") or user_cache_path("posewords", appauthor=False), NAME).absolute()
    if not path.is_file():
        try:
            _download(path)
        except (OSError, HTTPException, InputError) as error:
            problem = f"the pose model could not be downloaded ({shown(getattr(error, 'reason', error))})"
            raise BrokenLinkError("model", problem, f"Fetch {URL} and save it as {path}") from None
    return path


def _download(path: Path) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with urlopen(URL, timeout=_PATIENCE_SECONDS) as response:
        log.warning("Downloading Google's pose model (9 MB, once) from %s to %s", URL, path)
        content = response.read(_MAX_BYTES)
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise InputError("what came is another file, or cut short")
    with replacing(path, overwrite=True) as draft:
        draft.write_bytes(content)
