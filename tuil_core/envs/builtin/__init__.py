"""Gymnasium's classic-control and grid tasks, as NumPy equations and transition tables."""
