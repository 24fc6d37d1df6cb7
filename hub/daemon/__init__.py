"""The daemon: one trio loop under one supervision tree."""
