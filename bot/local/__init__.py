"""The whole factory on this machine: the hub plays GitHub, and its workflow runs are processes."""
