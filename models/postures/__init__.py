"""From joints to posture words and named features, and from features to words."""
