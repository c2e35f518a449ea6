"""What monitoring found, as text and as a page with plots."""
