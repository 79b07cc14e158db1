"""Each detector takes features and gives candidates for the arbiter. None knows of another, or of online/."""
