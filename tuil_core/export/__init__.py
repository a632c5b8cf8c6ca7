"""A tree in other formats."""
