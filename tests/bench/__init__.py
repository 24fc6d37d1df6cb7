"""Roost beside tmux. A benchmark, not a test: a missed target is printed, and only a broken run fails."""
