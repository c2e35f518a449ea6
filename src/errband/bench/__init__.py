"""Data sets, studies and the job runner."""
