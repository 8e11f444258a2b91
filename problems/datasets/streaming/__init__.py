"""Data sets that are never held whole: files read in chunks, standard input, and Parquet on Spark."""
