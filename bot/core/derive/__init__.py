"""What follows from the ledger and a snapshot together. Nothing here changes either."""
