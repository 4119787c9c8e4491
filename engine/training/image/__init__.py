"""Trains the image head on pictures that are rendered, on the device, as it goes."""
