"""The version of errband."""

__version__ = "0.1.0"
