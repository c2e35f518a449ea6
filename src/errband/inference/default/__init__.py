"""The default model: two kinds of network and a Gaussian process, calibrated out of fold."""
