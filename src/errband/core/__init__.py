"""Errors, random streams, progress, scaling and safe file writing."""
