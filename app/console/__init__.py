"""The web console: one page, and the server that stands between it and a service."""

from .child import console_beside

__all__ = ["console_beside"]
