"""What moves between agents and into them: hand-offs, and the parts of a prompt."""
