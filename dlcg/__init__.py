"""The judge for Deep Learning Code Golf."""

__version__ = "0.1.0"
