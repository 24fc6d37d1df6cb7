"""The console. It runs in the daemon, on the terminal that a client has handed over."""
