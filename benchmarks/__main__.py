"""Run every benchmark, each in a process of its own.

python -m benchmarks [FOLDER]    with a folder of CSV files, the accuracy benchmark too
"""

import subprocess
import sys

SPEED = ("training", "reading", "scoring", "generated", "sql", "review", "warehouse")

runs = [[name] for name in SPEED] + [["accuracy", folder] for folder in sys.argv[1:]]
codes = [
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *rest], check=False).returncode
    for name, *rest in runs
]
sys.exit(any(codes))
