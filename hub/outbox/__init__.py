"""Getting each prompt to its session once, or saying why not. Every automated prompt goes through here."""
