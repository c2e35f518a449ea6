"""From cells to values: numbers with units, dates, text and blanks."""
