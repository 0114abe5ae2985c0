"""One file for each kind of job: when it is wanted, what it is told, and what its result does."""
