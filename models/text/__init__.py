"""Text on the same core: concepts that explain a corpus's topics, and documents as items to be sorted."""

from .concepts import Concepts
from .topics import Topics
from .words import text_items

__all__ = ["Concepts", "Topics", "text_items"]
