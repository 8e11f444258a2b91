"""What is minimised."""

from problems.block import Point
from problems.errors import InputError
from problems.logistic import LogisticProblem
from problems.model import LinearModel
from problems.problem import Problem

__all__ = ["InputError", "LinearModel", "LogisticProblem", "Point", "Problem"]
