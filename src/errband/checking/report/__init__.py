"""A check's result as text, and as a page with plots."""
