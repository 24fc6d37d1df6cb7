class Failed(Exception):
    """The client cannot go on. The text names the cause and the remedy."""
