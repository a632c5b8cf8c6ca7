"""Describing a tree: why it acts as it does, and what happens when an episode or the tree is changed."""
