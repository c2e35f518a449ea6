"""What every report is made of: a page, its figures and its tables."""
