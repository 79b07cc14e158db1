"""Words for any clustering of any items, from the relevance of named features."""
