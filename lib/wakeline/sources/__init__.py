"""Reading events and profiles, and accounting for every record.

`spark` reads files and Spark DataFrames, and `frames` reads pandas DataFrames. The other modules
hold what the two share, and none of those imports pyspark.
"""
