"""Reasons: which inputs drive a model, and why a row gets its prediction and its interval."""
