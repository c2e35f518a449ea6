"""The benchmark's tables, plots and page."""
