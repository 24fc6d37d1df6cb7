"""Roost: the client, the keeper, the daemon and everything that they serve."""
