"""Folders of CURVE keys, in ZeroMQ's certificate format.

    A service's                               A client's
    service.key, service.key_secret           service.key
    allowed/NAME.key, for each client         client.key, client.key_secret

A service's folder also serves as a client's, so that the programs beside it need no keys of their own.
"""

import logging
import re
from pathlib import Path

import zmq
from zmq.auth import create_certificates, load_certificate
from zmq.utils.z85 import Z85CHARS

from ..device.skeleton import InputError
from ..models.validation import unexpected

log = logging.getLogger(__name__)

_NAME = re.compile(r"\w[\w.@-]{0,59}")  # it becomes a file's name
_KEY = re.compile(b"[%s]{40}" % re.escape(Z85CHARS))


class Keys:
    """One folder of keys. Nothing in it is ever overwritten, and what is made is for its owner's eyes only."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._allowed = self.folder / "allowed"

    def create(self) -> None:
        """Make a service's keys, with no client allowed."""
        self._create_pair("service")
        self._allowed.mkdir(0o700, exist_ok=True)

    def add(self, name: str, folder: str | Path) -> None:
        """Make a client's keys in another folder, and allow them."""
        self._vacancy(name)
        client = Keys(folder)
        client._create_pair("client")
        _copy_public(self.service()[0], client.folder / "service.key")
        self.allow(name, client.folder / "client.key")

    def allow(self, name: str, certificate: str | Path) -> None:
        """Allow the client whose public key is in this file."""
        entry, key = self._vacancy(name), _read(Path(certificate))[0]
        if known := [other for other, each in self.allowed().items() if each == key]:
            raise InputError(f"{certificate}: that key is allowed already, as {known[0]}")
        if key == self.service()[0]:
            raise InputError(f"{certificate}: expected a client's key, got the service's")
        self._allowed.mkdir(0o700, exist_ok=True)
        _copy_public(key, entry)

    def revoke(self, name: str) -> None:
        """End a client's connections and refuse its next, under whatever names its key is listed."""
        self.service()
        allowed = self.allowed()
        keys = {key for other, key in allowed.items() if other.casefold() == name.casefold()}
        if not keys:
            raise unexpected("name", "a client that `posewords keys list` shows", name)
        for other, key in allowed.items():
            if key in keys:
                (self._allowed / f"{other}.key").unlink()

    def allowed(self, quiet: bool = False) -> dict[str, bytes]:
        """Each allowed client's public key, as the folder is now. A file that cannot be read allows no one."""
        keys = {}
        for file in sorted(self._allowed.glob("*.key")):
            try:
                keys[file.stem] = _read(file)[0]
            except InputError as error:
                log.log(logging.DEBUG if quiet else logging.WARNING, "%s", error)
        return keys

    def service(self) -> tuple[bytes, bytes]:
        """The service's public and secret key."""
        return self._pair("service", "a service's keys, which `posewords keys new` makes")

    def secure(self, peer: zmq.Socket) -> None:
        """Make a socket connect as this client, and to this service alone."""
        own = "service" if self._secret("service").exists() else "client"
        peer.curve_publickey, peer.curve_secretkey = self._pair(own, "a client's keys, from `posewords keys add`")
        peer.curve_serverkey = _read(self.folder / "service.key")[0]

    def _secret(self, role: str) -> Path:
        return self.folder / f"{role}.key_secret"

    def _pair(self, role: str, expected: str) -> tuple[bytes, bytes]:
        file = self._secret(role)
        if not file.exists():
            raise InputError(f"{self.folder}: expected a folder with {expected}, but there is no {file.name}")
        public, secret = _read(file)
        if secret is None or zmq.curve_public(secret) != public:
            raise InputError(f"{file}: expected a public key and the secret key that goes with it")
        return public, secret

    def _create_pair(self, role: str) -> None:
        if taken := sorted(self.folder.glob("*.key")) + sorted(self.folder.glob("*.key_secret")):
            raise InputError(f"{self.folder}: it has {taken[0].name} already, and keys are never overwritten")
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        for file in (self._secret(role), self.folder / f"{role}.key"):
            file.touch(0o600, exist_ok=False)  # pyzmq would overwrite, and leave the secret for all to read
        create_certificates(self.folder, role)

    def _vacancy(self, name: str) -> Path:
        """Where a new client's key goes."""
        self.service()
        if not _NAME.fullmatch(name):
            raise unexpected("name", "up to 60 letters, digits and . _ - @, beginning with a letter or digit", name)
        if name.casefold() in (file.stem.casefold() for file in self._allowed.glob("*.key")):
            raise InputError(f"name: {name} is allowed already; revoke it first, or choose another name")
        return self._allowed / f"{name}.key"


def _read(file: Path) -> tuple[bytes, bytes | None]:
    try:
        public, secret = load_certificate(file)
        if all(_KEY.fullmatch(key) for key in (public, secret or public)):
            return public, secret or None
    except OSError as error:
        raise InputError(f"{file}: {error.strerror or 'no such file'}") from None
    except (ValueError, IndexError):
        pass
    raise InputError(f'{file}: expected a ZeroMQ certificate, with a line public-key = "..." of 40 characters')


def _copy_public(key: bytes, file: Path) -> None:
    """The public key alone, since the file that it came from may hold the secret too."""
    file.touch(0o600, exist_ok=False)
    file.write_bytes(b'curve\n    public-key = "%s"\n' % key)
