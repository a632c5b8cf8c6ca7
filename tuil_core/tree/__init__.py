"""The decision tree: immutable, and independent of the learner that made it."""

from tuil_core.tree.family import TreeFamily
from tuil_core.tree.nodes import Action, Leaf, Node, Nodes, Terms, Test, float32, float32_below
from tuil_core.tree.tree import Tree

__all__ = ["Action", "Leaf", "Node", "Nodes", "Terms", "Test", "Tree", "TreeFamily", "float32", "float32_below"]
