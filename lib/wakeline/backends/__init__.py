"""How a step is applied: by Spark, or in this process."""
