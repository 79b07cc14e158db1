"""Skeletons from an Azure Kinect, live or from its .mkv recordings. Only a child process ever loads the SDK."""

from .settings import KinectSettings
from .sources import open_kinect

__all__ = ["KinectSettings", "open_kinect"]
