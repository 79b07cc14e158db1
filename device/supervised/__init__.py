"""Runs a body tracker in a child process, where it may hang or crash. The Kinect, webcams and videos all do that."""
