"""The web page that `posewords report` writes."""
