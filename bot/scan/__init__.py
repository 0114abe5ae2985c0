"""Reading text that the factory did not write: logs, diffs, and what may hold a secret."""
