"""Limits on the inputs, such as `temp + 20*conc <= 120`. They are parsed, and never run as code."""
