"""Batch simulators: NumPy equations, transition tables, and an adapter over any Gymnasium environment."""
