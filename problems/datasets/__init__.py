"""Data sets: built-in, synthetic, named and people's own files."""

from problems.datasets.dataset import Dataset
from problems.datasets.load import load_dataset

__all__ = ["Dataset", "load_dataset"]
