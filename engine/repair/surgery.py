"""Replaces a few faces by the plainest ones that keep the surface as closed as it was."""

import numpy as np

from ..geometry import Mask
from ..surface import Surface
from .manifold import separate_fans
from .patch import border_loops, patch_for, with_patches


def cut_out(surface: Surface, unwanted: Mask) -> Surface:
    if unwanted.all():
        return surface.with_faces(surface.faces[:0])
    was_border = (surface.twins < 0).reshape(-1, 3)[~unwanted].ravel()
    rest = separate_fans(surface.with_faces(surface.faces[~unwanted]))
    wounds = [loop for loop in border_loops(rest) if not was_border[loop].any()]
    lone = [loop[0] // 3 for loop in wounds if np.ptp(loop // 3) == 0]
    wounds = [loop for loop in wounds if np.ptp(loop // 3) > 0]
    healed = with_patches(rest, wounds, [patch_for(rest, loop) for loop in wounds])
    return healed.with_faces(np.delete(healed.faces, lone, axis=0))
