"""The thin client. It hands its arguments, folder, environment and terminal to the daemon, and prints the replies."""
