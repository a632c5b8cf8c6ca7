"""tuil's own method."""

from tuil_core.algorithms.auto.method import candidates

__all__ = ["candidates"]
