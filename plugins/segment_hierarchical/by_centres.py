"""Ward, centroid and median linkage from the clusters' centres, in linear memory.

Each cluster remembers its nearest, and every pair's distance is at least the bound held by one of the two. So the
least bound, if that neighbour is unchanged, is the next merge; this holds through inversions too. A search skips each
tile whose bounding box is too far away.

A squared height is |centre(a) - centre(b)|^2 / (slack(a) + slack(b)). Slack is 1 / (2 size) for Ward, or else 1 / 2.
"""

from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_hierarchical.kernels import replay, tournament
from segment_hierarchical.merges import Merges, merging, spans
from segment_hierarchical.tiles import TILE, in_tiles, padded, squares, tile_order

_REPACK_AT = 0.75  # the share of places still in use


class _Forest(NamedTuple):
    """A cluster is known by one of its rows."""

    centres: Floats
    sizes: Floats
    slack: Floats
    nearest: Ints
    nearest_size: Floats  # when it was found; a cluster that has merged since has another size
    bounds: Floats


class _Index(NamedTuple):
    members: Ints  # the cluster at each place
    places: Ints  # the place of each cluster
    tiles: Floats
    slack: Floats  # tiles x places; NaN where there is no cluster
    low: Floats  # columns x tiles
    high: Floats
    most_slack: Floats


def link(points: Floats, sizes: Floats, linkage: str) -> Merges:
    centres, unit = padded(points)
    rows, ward = len(points), linkage == "ward"
    slack = 0.5 / (sizes if ward else np.ones(rows))
    forest = _Forest(centres, sizes.copy(), slack, np.empty(rows, np.intp), np.empty(rows), np.empty(rows))
    index, work = _indexed(forest), centres.size // 2

    def search(span: tuple[int, int]) -> None:
        _search(forest, index, _scratch(index), *span)

    sg.in_parallel(search, spans(rows, work), rows * work, "Finding neighbours, part")
    winners, merges = tournament(forest.bounds), Merges.blank(rows)
    for start, stop in merging(rows - 1, work):
        if TILE < rows - start < _REPACK_AT * len(index.members):
            index = _indexed(forest)
        _merge(forest, index, _scratch(index), winners, ward, linkage == "median", merges, start, stop)
    return merges._replace(heights=np.sqrt(merges.heights) * unit)


def _indexed(forest: _Forest) -> _Index:
    members = tile_order(forest.centres, np.flatnonzero(forest.sizes))
    places = np.empty(len(forest.sizes), np.intp)
    places[members] = np.arange(len(members))
    tiles, slack = in_tiles(forest.centres[members]), in_tiles(forest.slack[members, None])[:, 0]
    low, high = (extreme.reduce(tiles, 2).T.copy() for extreme in (np.fmin, np.fmax))
    return _Index(members, places, tiles, slack, low, high, np.fmax.reduce(slack, 1))


def _scratch(index: _Index) -> tuple[Floats, Floats]:
    return np.empty(len(index.tiles)), np.empty(index.tiles.shape[2])


@sg.compiled(fastmath={"contract"})
def _search(forest: _Forest, index: _Index, scratch: tuple[Floats, Floats], start: int, stop: int) -> None:
    """Find the nearest cluster to those at these places."""
    gaps, found = scratch
    for place in range(start, stop):
        a, home = index.members[place], place // TILE
        centre, slack, least, nearest = forest.centres[a], forest.slack[a], np.inf, place
        for j in range(len(centre)):
            x, low, high = centre[j], index.low[j], index.high[j]
            for t in range(len(gaps)):
                below, above = low[t] - x, x - high[t]
                gap = below if below > above else above
                gaps[t] = (gaps[t] if j else 0.0) + (gap * gap if gap > 0 else 0.0)
        for turn in range(2 * len(gaps)):
            t = home ^ turn  # outwards through the k-d tree, so that a near neighbour is met early
            if t >= len(gaps) or gaps[t] >= least * (slack + index.most_slack[t]):
                continue
            squares(centre, index.tiles[t], found)
            if t == home:
                found[place - home * TILE] = np.nan
            slacks, closer = index.slack[t], 0
            for m in range(len(found)):
                closer += found[m] < least * (slack + slacks[m])
            if closer:
                for m in range(len(found)):
                    if found[m] < least * (slack + slacks[m]):
                        least, nearest = found[m] / (slack + slacks[m]), t * TILE + m
        b = index.members[nearest]
        forest.nearest[a], forest.nearest_size[a], forest.bounds[a] = b, forest.sizes[b], least


@sg.compiled()
def _merge(
    forest: _Forest,
    index: _Index,
    scratch: tuple[Floats, Floats],
    winners: Ints,
    ward: bool,
    median: bool,
    merges: Merges,
    step: int,
    stop: int,
) -> None:
    centres, sizes, slack, nearest, nearest_size, bounds = forest
    while step < stop:
        a = winners[1]
        b = nearest[a]
        if sizes[b] == nearest_size[a]:
            merges.first[step], merges.second[step], merges.heights[step] = a, b, bounds[a]
            if sizes[b] > sizes[a]:  # the larger one moves less, and so stretches its tile's box less
                a, b = b, a
            share = 0.5 if median else sizes[b] / (sizes[a] + sizes[b])
            sizes[a], sizes[b] = sizes[a] + sizes[b], 0.0
            slack[a] = 0.5 / sizes[a] if ward else 0.5
            t, m = index.places[a] // TILE, index.places[a] % TILE
            for j in range(centres.shape[1]):
                x = centres[a, j] + share * (centres[b, j] - centres[a, j])
                centres[a, j] = index.tiles[t, j, m] = x
                index.low[j, t] = x if x < index.low[j, t] else index.low[j, t]
                index.high[j, t] = x if x > index.high[j, t] else index.high[j, t]
            index.slack[t, m] = slack[a]
            index.slack[index.places[b] // TILE, index.places[b] % TILE] = bounds[b] = np.nan
            replay(winners, bounds, b)
            step += 1
        _search(forest, index, scratch, index.places[a], index.places[a] + 1)
        replay(winners, bounds, a)
