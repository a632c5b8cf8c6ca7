"""Improving a tree by its measured return. Nothing here knows any particular environment."""
