"""Run the named benchmarks, or all of them, each in a process of its own."""

import argparse
import subprocess
import sys
import time
from pathlib import Path


def main():
    sources = {
        path.stem: path.read_text(encoding="utf-8") for path in Path(__file__).parent.glob("[a-z]*.py")
    }
    known = sorted(name for name, source in sources.items() if "\ndef main(" in source)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    failed = []
    for name in parser.parse_args().names or known:
        print(f"\n== {name}", flush=True)
        start = time.perf_counter()
        if subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=False).returncode:
            failed.append(name)
        print(f"({time.perf_counter() - start:.0f} s)", flush=True)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


main()
