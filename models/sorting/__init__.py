"""Assisted clustering, and the suggestions and searches that it gives over episodes."""
