"""What Roost's three processes agree on. Standard library only: the client and the keeper import nothing else."""

VERSION = "0.1.0"
