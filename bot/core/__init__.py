"""What the factory knows and how it decides. Pure."""
