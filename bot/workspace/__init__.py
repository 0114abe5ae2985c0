"""Where jobs do their work: git and worktrees, rooms, and the gateway."""
