"""The program that the launcher hands to spark-submit for a cluster."""

from wakeline.cli import run_job

if __name__ == "__main__":
    run_job()
