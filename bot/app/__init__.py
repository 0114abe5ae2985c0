"""The GitHub App: registering it, and the server that takes its webhooks."""
