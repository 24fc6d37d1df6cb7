"""The command line: parsing, help and completion, all read from the command table."""

# The table is whole only once every command is declared.
import hub.commands
import hub.console.actions
import hub.console.attach  # noqa: F401
