"""Time a run of the size of the EduBench paper's, against a provider on loopback that answers at once.

python benchmarks/paper_size.py [--count N]
"""

import argparse
import tempfile
from pathlib import Path

from harness import measure_saiten, start_provider, write_yaml

SYSTEMS = [f"system-{number}" for number in range(1, 6)]


def write_project(folder: Path, url: str, count: int) -> None:
    settings = {
        "suite": "edubench",
        "models": {name: {"model": f"openai/{name}", "api_base": url} for name in ["writer", "judge", *SYSTEMS]},
        "items": {"generate": {"model": "writer", "count": count}, "test": 198},
        "quality": {"judges": ["judge"]},
        "systems": SYSTEMS,
        "judging": {"judges": ["judge"]},
        "export": {"formats": ["sft"]},
    }
    write_yaml(folder / "saiten.yaml", settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=18_821)
    count = parser.parse_args().count
    with start_provider() as url, tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), url, count)
        print(f"{count:,} items: {measure_saiten(Path(folder))}")


if __name__ == "__main__":
    main()
