"""Predictions beside outcomes: what checking and monitoring both measure."""
