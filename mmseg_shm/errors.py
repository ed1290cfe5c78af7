"""The error for faults that the user can mend."""

from collections.abc import Collection


class InputError(Exception):
    """Bad input. The message names the file, the cause and the remedy; the CLI prints it alone."""


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{option} is {value!r}. Choose from {', '.join(choices)}.")
