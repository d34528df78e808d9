"""Run every benchmark in turn, or those named: python benchmarks/run.py [peers calls ...]"""

import subprocess
import sys
from pathlib import Path

HELPERS = {"common", "models", "rivals", "run"}


def main(names: list[str]) -> None:
    folder = Path(__file__).parent
    every = sorted({path.stem for path in folder.glob("*.py")} - HELPERS)
    if unknown := sorted(set(names) - set(every)):
        sys.exit(f"The benchmarks are {every}, not {unknown}.")
    failed = []
    for name in names or every:
        print(f"\n## {name}\n", flush=True)
        # A process each, so that one peer's threads cannot slow the next benchmark.
        if subprocess.run([sys.executable, folder / f"{name}.py"], check=False).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
