"""Time the import of a generated log beside DuckDB alone, reading and sorting the same file.

    python benchmarks/big_import.py [--clicks 50000000] [--layout sessions|time|shuffled] [--iso]
                                    [--text-ids]

Each side is a process of its own, timed from its start to its end.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LAYOUTS = {"sessions": "", "time": "ORDER BY time", "shuffled": "ORDER BY hash(number, 1)"}
NUMBERS = "1000000 + visit AS session_id, 214000000 + product AS item_id"
TEXTS = """md5(visit::VARCHAR)::UUID AS session_id,
           'SKU-' || upper(md5(product::VARCHAR)[:12]) AS item_id"""
# Sessions of five clicks on average, over half a million items of very unequal popularity.
GENERATE = """COPY (
    SELECT {ids}, {time} AS time
    FROM (SELECT number,
                 floor(pow(hash(number) % 1000000 / 1e6, 3) * 500000)::INT AS product,
                 number // 10 * 2 + (number % 10 > 1 + hash(number // 10) % 7)::INT AS visit,
                 1700000000 + visit // 3 + number % 10 * 40 AS second
          FROM range({clicks}) AS _(number))
    {layout}) TO 'log.csv'"""
SORT = "CREATE TABLE log AS FROM 'log.csv' ORDER BY session_id, time"


def run(folder, *arguments):
    """Seconds, peak memory in GB, and seconds of processor time."""
    start, environment = time.perf_counter(), {**os.environ, "SESSREC_HOME": folder}
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, env=environment, stdout=sys.stderr
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return (
        time.perf_counter() - start,
        usage.ru_maxrss * 1024 / 1e9,
        usage.ru_utime + usage.ru_stime,
    )


def in_duckdb(folder, query):
    return run(
        folder,
        "-c",
        "import duckdb, sys; duckdb.execute(sys.argv[1])",
        f"SET enable_progress_bar = false; {query}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clicks", type=int, default=50_000_000)
    parser.add_argument("--layout", choices=LAYOUTS, default="time")
    parser.add_argument("--iso", action="store_true", help="times as text, and not Unix seconds")
    parser.add_argument("--text-ids", action="store_true", help="UUIDs and SKUs, and not numbers")
    args = parser.parse_args()
    ids, layout = TEXTS if args.text_ids else NUMBERS, LAYOUTS[args.layout]
    spelled = "make_timestamp(1000000 * second)" if args.iso else "second"
    with tempfile.TemporaryDirectory() as folder:
        in_duckdb(folder, GENERATE.format(ids=ids, time=spelled, clicks=args.clicks, layout=layout))
        size = Path(folder, "log.csv").stat().st_size / 1e9
        peer = in_duckdb(folder, SORT)
        ours = run(folder, "-m", "sessrec", "import", "log.csv", "--name", "log")
    print(f"{size:.1f} GB file.")
    for name, figures in (("DuckDB", peer), ("sessrec", ours)):
        print("{}: {:.1f} s, {:.1f} GB, {:.1f} s of processor time.".format(name, *figures))
    print(f"sessrec takes {ours[0] / peer[0]:.2f} times as long.")


if __name__ == "__main__":
    main()
