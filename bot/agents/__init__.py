"""The agents, their prompts and the model client. They know nothing of GitHub."""
