"""A mock model on loopback: `script` decides what it says, a module for each API words it, `server` sends it."""
