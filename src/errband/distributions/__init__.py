"""The predictive distribution, and the target transform that it can carry."""
