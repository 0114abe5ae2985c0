"""One file for each kind of job, with its spec and its results."""
