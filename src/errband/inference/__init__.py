"""One file a method: arrays in, a frozen fitted state out."""
