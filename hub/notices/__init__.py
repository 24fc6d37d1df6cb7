"""Telling a person what happened while they looked elsewhere."""
