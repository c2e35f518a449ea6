"""From a file of any format to a grid of cells."""
