"""From typed columns to a schema, and by it to a matrix."""
