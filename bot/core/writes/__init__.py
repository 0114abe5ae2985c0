"""The writes that would make GitHub show what the ledger says. Nothing here changes the ledger."""
