"""What `factory init` writes into a repository."""
