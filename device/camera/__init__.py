"""Skeletons from a webcam or a video, by MediaPipe. Only a child process ever loads it, or holds a picture."""
