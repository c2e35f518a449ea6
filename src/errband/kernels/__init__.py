"""Compiled loops, with hand-written gradients."""
