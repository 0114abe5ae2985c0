"""Plans, their graph and their files. Pure."""
