"""What Roost remembers, in SQLite. One actor writes it, off the loop's thread."""
