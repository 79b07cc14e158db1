"""What a person can do to a model, alike from the library and over the wire."""
