"""Run every benchmark, each in a process of its own.

Usage: python -m benchmarks [FOLDER [RARE [NUMBERS]]]

The CSV files in FOLDER add `accuracy`. Those in RARE, of two classes, add `ranking` and `monotone`.
Those in NUMBERS add `regression`.
"""

import subprocess
import sys
from pathlib import Path

SPEED = ("training", "reading", "scoring", "generated", "growth", "sql", "review", "warehouse")

runs: list[list[str | Path]] = [[name] for name in SPEED]
runs += (["accuracy", folder] for folder in sys.argv[1:2])
for folder in sys.argv[2:3]:
    runs += ["ranking", folder], ["monotone", *sorted(Path(folder).glob("*.csv"))]
runs += (["regression", folder] for folder in sys.argv[3:4])
codes = [
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *rest], check=False).returncode
    for name, *rest in runs
]
sys.exit(any(codes))
