"""The regression matrix behind scripts/matrix."""
