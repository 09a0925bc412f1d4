"""Made-up scores of two models on rare positives, for trying things out."""

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.inputs.options import check_count

MAX_ROWS = 200_000_000
# A segment's share of the rows, its rate of positives, and how far apart its classes lie.
_SEGMENTS = {
    "app": (0.35, 0.008, 2.8),
    "phone": (0.05, 0.030, 1.7),
    "store": (0.20, 0.004, 2.2),
    "web": (0.40, 0.012, 2.5),
}
_CHALLENGER_GAIN, _CORRELATION = 1.08, 0.8


def demo_rows(rows: int = 10_000_000, seed: int = 0) -> pl.DataFrame:
    """`label` (about 1% ones), the calibrated `score`, a better `challenger`, and `segment`.

    >>> demo_rows(1000).columns
    ['label', 'score', 'challenger', 'segment']
    """
    rows = check_count("rows", rows, 1, MAX_ROWS)
    random = np.random.default_rng(check_count("seed", seed, 0))
    shares, rates, distances = np.array(list(_SEGMENTS.values())).T
    segment = random.choice(len(shares), rows, p=shares).astype(np.uint8)
    label = random.random(rows) < rates[segment]

    def probabilities(noise: Array, distance: Array) -> Array:
        """The exact posterior for two unit normals this far apart."""
        log_odds = (noise + distance * (label - 0.5)) * distance
        log_odds += np.log(rates / (1 - rates))[segment]
        return np.asarray(1 / (1 + np.exp(-log_odds)))

    noise = random.standard_normal(rows)
    score = probabilities(noise, distances[segment])
    noise = _CORRELATION * noise + (1 - _CORRELATION**2) ** 0.5 * random.standard_normal(rows)
    names = pl.Series(list(_SEGMENTS), dtype=pl.Enum(list(_SEGMENTS)))
    return pl.DataFrame(
        {
            "label": label.view(np.int8),
            "score": score,
            "challenger": probabilities(noise, (_CHALLENGER_GAIN * distances)[segment]),
            "segment": names.gather(segment),
        }
    )
