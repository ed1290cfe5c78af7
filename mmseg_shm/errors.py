"""The error for faults that the user can mend."""


class InputError(Exception):
    """Bad input. The message names the file, the cause and the remedy; the CLI prints it alone."""
