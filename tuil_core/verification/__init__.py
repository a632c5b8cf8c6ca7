"""Claims about a tree, each with a verdict that says how far it can be trusted."""
