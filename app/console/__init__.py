"""The web console: one page, and the server that stands between it and a service."""
