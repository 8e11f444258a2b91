"""What is minimised."""

from problems.errors import InputError

__all__ = ["InputError"]
