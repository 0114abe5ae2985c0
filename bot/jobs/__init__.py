"""Slow work on a runner. A job takes a spec and returns a result."""
