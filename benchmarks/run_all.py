"""Every benchmark in turn, as Markdown: python benchmarks/run_all.py > figures.md

Leave the machine otherwise idle, and allow about three hours. A benchmark that lacks its peer or its data
fails with the reason, and the rest still run.
"""

import subprocess
import sys
from pathlib import Path


def main():
    failed = []
    for script in sorted(Path(__file__).parent.glob("*.py")):
        if script.stem not in ("common", "run_all"):
            print(f"\n## {script.name}\n", flush=True)
            if subprocess.run([sys.executable, script], check=False).returncode:
                failed.append(script.name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
