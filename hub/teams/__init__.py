"""Saved teams: their file, and which session stands for each member."""
