"""Git worktrees for sessions and runs: making them, reading what changed, landing it, and cleaning up."""
