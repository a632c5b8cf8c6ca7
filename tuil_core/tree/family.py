"""The trees that a run may choose among."""

from dataclasses import dataclass, replace
from typing import Self

from tuil_core.base.schema import Schema
from tuil_core.tree.nodes import Nodes, count_terms, node_depths
from tuil_core.tree.tree import MAX_DEPTH, MAX_NODES


@dataclass(frozen=True)
class TreeFamily:
    schema: Schema
    max_nodes: int | None = None
    max_depth: int | None = None
    oblique: bool = False
    max_terms: int = 8  # in one weighted sum
    term_cost: float = 1.0  # of reading one term, beside 1 for a node
    price: float = 0.0  # what a fit must save, of its loss, for each unit of reading

    @property
    def summable(self) -> list[bool]:
        """Which features may stand in a sum. Words have no order to add up."""
        return [not feature.labels for feature in self.schema.features]

    def reading_cost(self, nodes: Nodes) -> float:
        return len(nodes) + self.term_cost * count_terms(nodes)

    @property
    def deepest(self) -> int:
        return MAX_DEPTH if self.max_depth is None else self.max_depth

    def of_size(self, nodes: int) -> Self:
        return replace(self, max_nodes=nodes)

    def sizes(self, default: int) -> list[int]:
        """3, 5, 7, 9, 15, 31, 63, …, up to the limits, or up to `default` where the nodes have none."""
        most = self.max_nodes or default
        most = min(most - 1 + most % 2, 2 ** (self.deepest + 1) - 1)
        return [*(size for size in (3, 5, 7, 9, *(2**power - 1 for power in range(4, 17))) if size < most), most]

    def admits(self, nodes: Nodes) -> bool:
        shallow = len(nodes) <= 2 * self.deepest + 1 or max(node_depths(nodes)) <= self.deepest
        return shallow and len(nodes) <= (self.max_nodes or MAX_NODES)
