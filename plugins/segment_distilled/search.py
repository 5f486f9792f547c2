"""The two-way tree of so many leaves that comes closest to the teacher's scores, by least squares."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Optional

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats, Ints
from segment_distilled import kernels

_RIVALS = 8
_MOST_LEAVES_AHEAD = 32
_LEAST_GAIN = 1e-4  # of the scores' sum of squares


@dataclass(frozen=True)
class Problem:
    table: Ints  # cases by columns
    figures: Floats  # by case, as in a histogram; the scores have a mean of 0
    sizes: Ints
    nominal: Flags
    min_child: float
    min_parent: float
    max_depth: int

    @cached_property
    def least_gain(self) -> float:
        return _LEAST_GAIN * float((self.figures[:, 2:] ** 2 / self.figures[:, 1:2]).sum())


@dataclass(eq=False)
class Cell:
    """The cases that meet some conditions. It remembers its children, since rival trees share many."""

    problem: Problem
    rows: Ints
    depth: int
    _children: dict[int, tuple["Cell", "Cell"]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        problem = self.problem
        self.gains, self.lefts = np.zeros(len(problem.sizes)), np.zeros((len(problem.sizes), problem.sizes.max()), bool)
        if self.depth < problem.max_depth:
            histogram = np.zeros((*self.lefts.shape, problem.figures.shape[1]))
            kernels.add_up(problem.table, problem.figures, self.rows, histogram)
            if (whole := histogram[0].sum(0))[0] >= problem.min_parent:
                kernels.divide(
                    histogram, problem.sizes, problem.nominal, whole, problem.min_child, self.gains, self.lefts
                )
        self.gains[self.gains <= problem.least_gain] = 0
        self.best = int(self.gains.argmax())

    def children(self, column: int) -> tuple["Cell", "Cell"]:
        if column not in self._children:
            left = self.lefts[column][self.problem.table[self.rows, column]]
            first, second = (Cell(self.problem, self.rows[side], self.depth + 1) for side in (left, ~left))
            self._children[column] = first, second
        return self._children[column]

    def keep_only(self, column: int) -> None:
        self._children = {column: self._children[column]}


class Fork(NamedTuple):
    """A tree: a cell, the column that divides it, and what is below each child. None is a leaf."""

    cell: Cell
    column: int
    left: Optional["Fork"]
    right: Optional["Fork"]

    @property
    def forks(self) -> list["Fork"]:
        return [self, *(fork for side in (self.left, self.right) if side for fork in side.forks)]

    @property
    def gain(self) -> float:
        return float(sum(fork.cell.gains[fork.column] for fork in self.forks))


def best_tree(problem: Problem, leaves: int, first: int | None) -> Fork | None:
    root = Cell(problem, np.arange(len(problem.table)), 0)
    tree = greedy(root, leaves, root.best if first is None else first)
    return tree and (improved(tree) if first is None else _improved_below(tree))


def greedy(root: Cell, leaves: int, first: int) -> Fork | None:
    """Divide the root by this column, and then always the leaf that gains most."""
    chosen, ends, cell, column = {}, [root], root, first
    while len(ends) < leaves and cell.gains[column]:
        ends.remove(cell)
        ends += cell.children(column)
        chosen[cell] = column
        cell = max(ends, key=lambda end: end.gains[end.best])
        column = cell.best

    def below(cell: Cell) -> Fork | None:
        return Fork(cell, chosen[cell], *map(below, cell.children(chosen[cell]))) if cell in chosen else None

    return below(root)


def improved(tree: Fork) -> Fork:
    """Judge each of the best few splits by the whole greedy tree that follows from it; then the same, further down."""
    cell, leaves = tree.cell, len(tree.forks) + 1
    if 2 < leaves <= _MOST_LEAVES_AHEAD:
        columns = np.argsort(-cell.gains, kind="stable")[:_RIVALS].tolist()
        rivals = [greedy(cell, leaves, column) for column in sg.cancellable(columns)]
        tree = max([tree, *filter(None, rivals)], key=lambda rival: rival.gain)
        cell.keep_only(tree.column)
    return _improved_below(tree)


def _improved_below(tree: Fork) -> Fork:
    return tree._replace(left=tree.left and improved(tree.left), right=tree.right and improved(tree.right))
