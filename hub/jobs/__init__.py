"""Background work: jobs, each a trigger and an action, and their runs."""
