"""Splits, scores and statistical tests."""
