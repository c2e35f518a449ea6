"""The slice sampler."""
