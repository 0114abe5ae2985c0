"""All that the factory reads from GitHub and writes to it."""
