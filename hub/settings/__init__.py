"""Settings: each declared once, read from a TOML file, and overridden by the caller's environment."""
