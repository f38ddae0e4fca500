"""Holds one series of figures against another, pair by pair, so that what drifts for both drops out."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

Pairs = Sequence[tuple[float, float]]
"""Ours and the peer's, taken next to each other."""

HEAD = "| Figure | fabricvet | Peer | Pairs | Ratio (95%) | Target | Outcome |\n|---|--:|--:|--:|--:|---|---|"


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """It holds the true median with at least 95%, whatever the distribution. Under six values it is unbounded."""
    ordered = [-math.inf, *sorted(values), math.inf]
    count = len(values)
    rank, chance = 0, 2.0**-count
    while chance <= 0.025:
        rank += 1
        chance += math.comb(count, rank) / 2**count
    return ordered[rank], ordered[-1 - rank]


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
            return f"| {self.figure} | | | 0 | | {target} | not measured |"
        ratios = [ours / peer for ours, peer in pairs]
        low, high = median_interval(ratios)
        ratio = f"{statistics.median(ratios):.3f}" + (f" ({low:.3f} to {high:.3f})" if math.isfinite(low) else "")
        ours, peer = (digits(statistics.median(side)) for side in zip(*pairs, strict=True))
        return f"| {self.figure} | {ours} | {peer} | {len(pairs)} | {ratio} | {target} | {self.outcome(pairs)} |"
