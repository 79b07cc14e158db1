"""When two names that people typed are the same name."""

import unicodedata


def tidy(name: str) -> str:
    """A name with its spaces and accents in one form."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def folded(name: str) -> str:
    """What two spellings of one name share: "Wave", "wave" and "wave." are one."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")
