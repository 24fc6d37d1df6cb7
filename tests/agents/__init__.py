"""Real agent CLIs in the installed Roost, against a mock model. Run with `uv run python -m tests.agents`."""
