"""The agents that a tree learns from."""
