"""DINOv2 and DINOv3, which turn pictures into tokens."""

from .dino import Dino
from .folder import load_dino

__all__ = ["Dino", "load_dino"]
