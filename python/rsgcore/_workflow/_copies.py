"""Equal rows, which must stay on one side of every split."""

import dataclasses

import numpy as np

from .._support._arrays import Array
from .._tables import cells
from .._tables.encoding.kinds import FEW
from ._problem import Problem, numbered

_MOST_REPEATS = 10  # of a row's inputs with other targets; more are settings that will recur
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def row_keys(*arrays: Array | None) -> Array:
    """A hash of each row of these arrays side by side."""
    given = [each.reshape(len(each), -1) for each in arrays if each is not None]
    keys = np.zeros(len(given[0]), np.uint64)
    for column in (column for each in given for column in each.T):
        keys = (keys ^ (column.astype(np.float64) + 0.0).view(np.uint64)) * _MIXER  # -0 is 0
        keys ^= keys >> np.uint64(29)
    return keys


def _pairs(keys: Array) -> float:
    """The chance that two different rows have the same key."""
    counts = np.unique(keys, return_counts=True)[1].astype(np.float64)
    return float((counts * (counts - 1)).sum() / (len(keys) * (len(keys) - 1.0)))


def _copies(problem: Problem) -> Array | None:
    """Numbers for the different inputs, unless equal ones are as likely among new rows.

    That is so where a few columns of a few values each meet by chance.
    """
    x, own = problem.x, numbered(row_keys(problem.x))
    if (kinds := own.max() + 1) == len(x):
        return None
    agree = len(np.unique(row_keys(own, problem.y))) <= 1.1 * kinds
    if not agree and len(x) > _MOST_REPEATS * kinds:
        return None
    levels = np.array([len(np.unique(x[:, i])) for i in problem.numbers if (x[:, i] % 1).any()])
    measured = (levels >= FEW).any() or (kinds > 4 and np.sum(levels == kinds) > 2)
    by_chance = np.prod([_pairs(row_keys(x[:, span])) for span in problem.columns.values()])
    if not measured and (kinds < FEW or _pairs(own) < 3 * by_chance):
        return None
    common = np.bincount(own)[own] > max(FEW, len(x) / 10)  # such as a row of zeros
    return numbered(np.where(common, -1 - np.arange(len(x)), own))


def _joined(groups: Array, copies: Array) -> Array:
    """Groups that have a row in common become one, unless that would chain many together."""
    joined, before = groups, -1 - groups
    while (joined != before).any():
        before = joined
        for link in (copies, groups):
            least = np.full(link.max() + 1, len(joined))
            np.minimum.at(least, link, joined)
            joined = least[link]
    largest = 2 * np.bincount(groups).max() + len(groups) / 10
    return joined if np.bincount(joined).max() <= largest else groups


def grouped(problem: Problem) -> Problem:
    """With rows of equal inputs in one group."""
    if (copies := _copies(problem)) is None:
        return problem
    groups = copies if problem.groups is None else numbered(_joined(problem.groups, copies))
    cautions = problem.cautions
    if 20 * (repeats := len(copies) - copies.max() - 1) > len(copies):
        found = f"{cells.counted(repeats)} of {len(copies):,} repeat another's inputs"
        cautions += (f"{found}. Equal rows stay on one side of every split.",)
    return dataclasses.replace(problem, groups=groups, cautions=cautions)


def merged(problem: Problem) -> Problem:
    """In an order of their own, and with a group's equal rows as one of their summed weight.

    So neither the table's order nor the choice between a weight and a repeat changes the model.
    """
    keys = row_keys(problem.x, problem.y, problem.time)
    order = keys.argsort(kind="stable")
    if problem.groups is None:
        return problem.taking(order)
    same = numbered(keys[order] ^ row_keys(problem.groups[order]))
    found = problem.taking(order[np.unique(same, return_index=True)[1]])
    return dataclasses.replace(found, weight=np.bincount(same, problem.weights(order)))
