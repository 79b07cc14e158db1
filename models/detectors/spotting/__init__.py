"""Spots taught names in an uncut stream. docs/teaching.md describes the method."""
