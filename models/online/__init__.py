"""The live recognizer. pipeline.py shows the path of a frame from top to bottom."""
