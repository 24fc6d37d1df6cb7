"""A program's terminal: its PTY, the emulator that it feeds, and the recording from which both come back."""
