"""Replay for users' tests: a private service that moves in step with the robot, and transcripts of what it said."""
