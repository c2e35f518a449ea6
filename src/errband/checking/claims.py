"""What a model claims besides its 90% intervals: other levels, its median, and each tail."""

from scipy.special import bdtr, bdtrc

from errband.checking.result import Claim
from errband.core.arrays import Floats, Ints
from errband.scoring.statistics import estimate_coverage

_CHANCE = 0.005
# The stretch of probabilities, and how much less and more than its share it may hold.
_CLAIMS = {
    "inside the 50% interval": (0.25, 0.75, 0.05, 0.05),
    "inside the 80% interval": (0.1, 0.9, 0.03, 0.04),
    "inside the 99% interval": (0.005, 0.995, 0.01, 1),
    "below the 1% quantile": (0, 0.01, 1, 0.01),
    "below the 5% quantile": (0, 0.05, 0.025, 0.015),
    "below the median": (0, 0.5, 0.05, 0.05),
    "above the 95% quantile": (0.95, 1, 0.025, 0.015),
    "above the 99% quantile": (0.99, 1, 1, 0.01),
}


def judge_claims(pit: Floats, clusters: Ints, weight: Floats) -> dict[str, Claim]:
    """A claim fails if its share lies outside its allowance, by more than chance explains."""
    claims, rows = {}, round(weight.sum() ** 2 / (weight @ weight))
    for name, (start, stop, less, more) in _CLAIMS.items():
        within, claimed = (pit >= start) & (pit <= stop), round(stop - start, 3)
        found = estimate_coverage(within, clusters, weight)
        count = round(found.share * rows)
        # Wilson's interval allows for clusters, and the exact test for a count of one or two.
        least, most = claimed - less, claimed + more
        few = found.high < least and bdtr(count, rows, least) < _CHANCE
        many = found.low > most and bdtrc(count - 1, rows, most) < _CHANCE
        claims[name] = Claim(claimed, found, not (few or many))
    return claims
