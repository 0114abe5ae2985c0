# The factory's settings for its own repository.
image: python:3.15
checks: [make lint, make test]
setup: [make .venv/dev]
protected: [actions/, bot/, prompts/, requirements/]  # its workflows run these with the secrets
daily_budget_usd: 100
