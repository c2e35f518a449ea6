"""Can a model be trusted on a table? Held-out evidence and a verdict."""
