"""Run the benchmarks: ``python -m benchmarks [TOPIC ...] [--record]``."""

import argparse
import importlib
import os

TOPICS = ["features", "bow", "encodings", "fisher", "pipeline", "classifiers", "compression"]


def main() -> None:
    """Print the table of each topic, and record it if requested."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", default=TOPICS, help=", ".join(TOPICS))
    parser.add_argument("--record", action="store_true", help="store the tables for the book")
    arguments = parser.parse_args()

    # The libraries read these when they load, so they are set before any is imported.
    for variable in ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"]:
        os.environ[variable] = "1"
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
    import pandas as pd

    for topic in arguments.topics:
        table = pd.DataFrame(importlib.import_module(f"benchmarks.{topic}").iter_rows())
        table.insert(5, "ratio", table["peer_ms"].astype(float) / table["ours_ms"])
        print(table.to_string(index=False, na_rep="", float_format="{:.2f}".format), "\n")
        if arguments.record:
            from scenecat_lib.replication.records import write_record
            from scenecat_lib.shipped import shipped

            directory = shipped("data", "results", "benchmarks")
            write_record(directory, topic, table, command=f"python -m benchmarks {topic} --record")


main()
