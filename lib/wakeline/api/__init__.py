"""Wakeline from Python: estimators, whole runs without Spark, and reading a run back."""
