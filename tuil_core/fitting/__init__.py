"""States and costs in, a tree out."""
