"""Commands and replies as JSON, and which of them ROS may give."""

from collections.abc import Collection
from typing import Any

import msgspec
import numpy as np

from ...device.skeleton import JOINTS, InputError, brief
from ...models.validation import unexpected
from .. import protocol
from ..protocol import MAX_MESSAGE, Message, ServiceError

# Anyone on the ROS domain can give these and read their replies, so an op is listed only if it hands out no skeletons
# and destroys nothing that `undo` cannot bring back. A new op is not offered until it is added here.
OFFERED = (
    "status", "state", "history", "freeze", "pose", "clusters", "steps", "suggest", "episodes", "alarms", "diary",
    "name", "configure", "teach", "demonstrate", "keep", "cancel", "wrong", "nothing", "place", "unplace", "reject",
    "accept", "combine", "split", "forget", "recluster", "undo", "redo", "acknowledge", "normal", "people",
    "takes", "meters", "starts", "stretch",
)  # fmt: skip
WITHHELD = ("erase", "preview_erase", "clip")  # unless the service's owner allows them
_MAX_JSON = 8 * MAX_MESSAGE  # characters; a float32 takes up to five times as many as it takes bytes


def read(text: str) -> Message:
    """A request, as far as to know whom to answer."""
    if len(text) > _MAX_JSON:
        raise InputError(f"command: expected at most {_MAX_JSON} characters, got {len(text)}")
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        raise unexpected("command", 'a JSON object, such as {"op": "status"}', text) from None


def encoded(request: Message, allowed: Collection[str] = ()) -> bytes:
    """A request for the service, if ROS may give it."""
    op, offered = request.get("op"), (*OFFERED, *allowed)
    if op not in offered and op in WITHHELD:
        raise ServiceError(f"{op} is not offered on ROS, which has no keys; see --ros-allow", "not_offered")
    if op not in offered:
        raise ServiceError(str(unexpected("op", f"one of {', '.join(offered)}", op)), "unknown_op")
    clips = {key: list(map(_packed, request[key])) for key in ("examples", "clips") if type(request.get(key)) is list}
    try:
        data = protocol.encode(request | clips)
    except (TypeError, ValueError, OverflowError, RecursionError):
        raise InputError("command: it holds an integer of over 64 bits, or is nested too deeply") from None
    if len(data) > MAX_MESSAGE:
        raise InputError(f"command: expected at most {MAX_MESSAGE} bytes when packed, got {len(data)}")
    return data


def answer(op: str, reply: Message) -> Message:
    """A reply of the service, for all who listen."""
    if type(joints := reply.get("joints")) is bytes:
        reply = reply | {"joints": np.frombuffer(joints, "<f4").reshape(-1, len(JOINTS), 3).tolist()}
    return {"op": op, **reply}


def refusal(request: Message, error: InputError | ServiceError) -> Message:
    """A reply to a request that never reached the service."""
    own = {key: request[key] for key in ("op", "request_id") if isinstance(request.get(key), str | int)}
    return own | {
        "v": protocol.VERSION,
        "ok": False,
        "code": getattr(error, "code", "bad_request"),
        "error": str(error),
    }


def _packed(clip: Any) -> Any:
    """JSON has no bytes, so `joints` are lists there, with null for what is unseen."""
    if type(clip) is not dict or "joints" not in clip:
        return clip
    try:
        with np.errstate(over="raise"):
            joints = np.array(clip["joints"], "<f4")
        if joints.shape[1:] == (len(JOINTS), 3):
            return clip | {"joints": joints.tobytes()}
    except (TypeError, ValueError, ArithmeticError):
        pass
    raise InputError(f"joints: expected {len(JOINTS)} rows of 3 numbers for each time, got {brief(clip['joints'])}")
