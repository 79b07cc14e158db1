"""The live recognizer: assigns each frame to a cluster, and spawns clusters for what is new."""
