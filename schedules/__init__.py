"""When things fire. Knows nothing of what fires."""
