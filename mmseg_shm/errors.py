"""The error for faults that the user can mend."""

from collections.abc import Collection


class InputError(Exception):
    """Bad input. The message names the file, the cause and the remedy; the CLI prints it alone."""


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{option} is {value!r}. Choose from {', '.join(choices)}.")


def is_out_of_memory(error: Exception) -> bool:
    """torch, OpenCV and ONNX Runtime each have their own words for it."""
    words = (
        "out of memory",
        "insufficient memory",
        "allocate memory",
        "failed to allocate",
        "bad_alloc",
        "bad allocation",
    )
    return isinstance(error, MemoryError) or any(word in str(error).lower() for word in words)
