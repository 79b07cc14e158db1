"""What is mended before a skeleton becomes features. steps.py shows the order."""
