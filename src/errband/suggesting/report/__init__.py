"""A round of a campaign as a page."""
