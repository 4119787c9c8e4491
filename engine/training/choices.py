"""What a user may choose to train. Needs no libraries, so that `--help` can read it for free."""

FAMILIES = ("anchored", "paper")
PROCEDURAL_SHARE = 0.25
CONDITIONS = ("rope", "points")
STAGES = ("both", "vae", "flow")
