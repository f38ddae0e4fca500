"""Holds one series of figures against another, pair by pair, so that what drifts for both drops out."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Pairs = Sequence[tuple[float, float]]
"""Ours and the peer's, taken next to each other."""

FEWEST_PAIRS = 6
"""Fewer give no interval."""

HEAD = (
    "| Figure | fabricvet | Peer | Spreads | Pairs | Ratio (95%) | Target | Outcome |\n"
    "|---|--:|--:|--:|--:|--:|---|---|"
)


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """It holds the true median with at least 95%, whatever the distribution. Under six values it is unbounded."""
    ordered = [-math.inf, *sorted(values), math.inf]
    count = len(values)
    rank, chance = 0, 2.0**-count
    while chance <= 0.025:
        rank += 1
        chance += math.comb(count, rank) / 2**count
    return ordered[rank], ordered[-1 - rank]


def spread(values: Sequence[float]) -> float:
    """From run to run: the range of the middle half, as a share of the median."""
    low, middle, high = statistics.quantiles(values, method="inclusive")
    return (high - low) / middle


def digits(value: float) -> str:
    return f"{value:.0f}" if value >= 1000 else f"{value:.3g}"


@dataclass(frozen=True)
class Target:
    """The range in which our figure over the peer's is to lie. One with no bound is only shown."""

    figure: str
    least: float = -math.inf
    most: float = math.inf

    def outcome(self, pairs: Pairs) -> str:
        if math.isinf(self.least) and math.isinf(self.most):
            return ""
        low, high = median_interval([ours / peer for ours, peer in pairs])
        if self.least <= low and high <= self.most:
            return "met"
        return "missed" if high < self.least or low > self.most else "inconclusive"

    def row(self, pairs: Pairs) -> str:
        bounds = (("≥", self.least), ("≤", self.most))
        target = ", ".join(f"{sign} {bound:g}" for sign, bound in bounds if math.isfinite(bound))
        if not pairs:
            return f"| {self.figure} | | | | 0 | | {target} | not measured |"
        ratios = [ours / peer for ours, peer in pairs]
        low, high = median_interval(ratios)
        ratio = f"{statistics.median(ratios):.3f}" + (f" ({low:.3f} to {high:.3f})" if math.isfinite(low) else "")
        ours, peer = (digits(statistics.median(side)) for side in zip(*pairs, strict=True))
        spreads = ", ".join(f"{spread(side):.1%}" for side in zip(*pairs, strict=True) if len(side) > 1)
        cells = (self.figure, ours, peer, spreads, str(len(pairs)), ratio, target, self.outcome(pairs))
        return f"| {' | '.join(cells)} |"


class NoFigureError(Exception):
    pass


Figures = Sequence[float]
Take = Callable[[bool], tuple[Figures, Figures]]
"""Gives ours and the peer's, one of each for every target. The argument says whether ours are to be taken first."""


def in_turns(ours: Callable[[], Figures], peer: Callable[[], Figures]) -> Take:
    def take(ours_first: bool) -> tuple[Figures, Figures]:
        if ours_first:
            return ours(), peer()
        theirs = peer()
        return ours(), theirs

    return take


class Contest:
    """The targets whose figures come from the same two runs."""

    def __init__(self, targets: Sequence[Target], take: Take) -> None:
        self.targets = targets
        self.take = take
        self.pairs: list[list[tuple[float, float]]] = [[] for _ in targets]
        self.spent_s = 0.0

    def add_pair(self) -> None:
        start = time.monotonic()
        ours, peer = self.take(len(self.pairs[0]) % 2 == 0)
        self.spent_s += time.monotonic() - start
        for pairs, pair in zip(self.pairs, list(zip(ours, peer, strict=True)), strict=True):
            pairs.append(pair)

    def is_decided(self) -> bool:
        """Every look is a chance to be wrong, so there is one only at 6, 12, 24 pairs and so on."""
        sixes, rest = divmod(len(self.pairs[0]), FEWEST_PAIRS)
        outcomes = map(Target.outcome, self.targets, self.pairs)
        return rest == 0 and sixes.bit_count() == 1 and "inconclusive" not in outcomes

    def rows(self) -> list[str]:
        return list(map(Target.row, self.targets, self.pairs))


def sample(contests: Sequence[Contest], budget_s: float, most_pairs: int = 384) -> list[str]:
    """Takes pairs until all contests are decided or the budget ends. Returns what went wrong.

    Once each has an interval, they get equal shares of the time, so that a slow peer does not starve the others.
    """
    deadline = time.monotonic() + budget_s
    problems = []
    waiting = list(contests)
    while waiting and time.monotonic() < deadline:
        contest = min(waiting, key=lambda each: (min(len(each.pairs[0]), FEWEST_PAIRS), each.spent_s))
        waiting.remove(contest)
        try:
            contest.add_pair()
        except (NoFigureError, LookupError, ValueError) as error:
            detail = str(error) if isinstance(error, NoFigureError) else f"unexpected output ({error!r})"
            problems.append(f"{contest.targets[0].figure}: {' '.join(detail.split())}")
            continue
        if not contest.is_decided() and len(contest.pairs[0]) < most_pairs:
            waiting.append(contest)
    return problems
