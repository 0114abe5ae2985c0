"""One file for each `Provider`, with an `Upstream` of that name."""
