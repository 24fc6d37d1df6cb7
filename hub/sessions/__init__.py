"""Sessions: the hub that names and arranges them, an actor for each, and the link to the keeper of their programs."""
