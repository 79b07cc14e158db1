"""Recognises the names that a person taught, and learns to from their examples."""
