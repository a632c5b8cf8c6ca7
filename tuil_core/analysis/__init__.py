"""Explaining a tree, debugging it and checking claims about it."""
