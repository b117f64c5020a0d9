"""Spark doing no more than group each user's events and sort them. Prints how many it held."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

if __name__ == "__main__":
    spark = SparkSession.builder.getOrCreate()
    in_order = F.sort_array(F.collect_list(F.struct("timestamp", "label"))).alias("events")
    users = spark.read.parquet(sys.argv[1]).groupBy("user_id").agg(in_order)
    # Using the first event keeps the optimiser from dropping the sort.
    print(users.agg(F.sum(F.size("events")), F.min(F.col("events")[0].timestamp)).first()[0])
