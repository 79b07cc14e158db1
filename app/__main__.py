"""`python -m posewords.app`, for where scripts are not on the path."""

from . import main

main()
