"""The first runs of a campaign, chosen to fill the space before there is a model."""
