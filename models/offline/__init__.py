"""Learning from whole recordings and stored episodes, and aligning one clustering with another."""
