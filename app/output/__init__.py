"""What the commands print, log and draw."""
