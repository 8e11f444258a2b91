"""Problems whose rows are cached on Spark's executors. Only `session` imports PySpark by itself."""

from problems.spark.problem import SparkProblem
from problems.spark.session import session

__all__ = ["SparkProblem", "session"]
