"""Turns recovered faces into the final mesh: within budget, on the cloud and facing out.

Lengths are in the prepared cloud's spacings.
"""
