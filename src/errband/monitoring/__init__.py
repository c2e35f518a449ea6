"""Scoring a saved model on rows as they arrive."""
