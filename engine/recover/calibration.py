"""Puts edge scores of unknown scale on the scale of logits, which face selection works in."""

import numpy as np

from ..geometry import Floats, Indices

# About the medians among a vertex's partners, for a network whose scores are true logits
EDGE_LOGIT, NON_EDGE_LOGIT = 8.0, -14.0


def as_logits(margins: Floats, partners: Indices) -> Floats:
    """From (v, k) scores that are positive for edges. A positive factor on them changes nothing.

    Each side of the threshold is scaled by itself, as training may have pushed one much further.
    """
    is_other = partners != np.arange(len(partners))[:, None]
    logits = np.where(is_other, 0.0, -np.inf)
    for side, typical in ((margins > 0, EDGE_LOGIT), (margins < 0, NON_EDGE_LOGIT)):
        if (chosen := side & is_other).any():
            logits[chosen] = margins[chosen] / np.median(margins[chosen]) * typical
    return logits
