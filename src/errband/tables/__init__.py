"""Tables, in the way that data goes: `files`, `cells`, `columns` and `output`."""
