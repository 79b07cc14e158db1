"""The ROS 2 node, and a way to test a robot's own nodes against it. Only `node` and `simulation` import rclpy."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
