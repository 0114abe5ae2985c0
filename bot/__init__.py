"""App Factory: a labelled issue becomes tested, reviewed, merged pull requests."""

__version__ = "0.3.0"
