"""Stand in for a help desk in production: write yesterday's logs, drawn anew each time from traffic.csv."""

import argparse
import csv
import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

HERE = Path(__file__).parent
BRUSH_OFF = "I cannot help with that."

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--broken", action="store_true", help="brush off four requests in ten")
parser.add_argument("--seed", type=int, help="write the same logs each time")
options = parser.parse_args()
rng = random.Random(options.seed)

with (HERE / "traffic.csv").open(encoding="utf-8", newline="") as file:
    exchanges = list(csv.DictReader(file))
folder = HERE / "logs" / (datetime.now(UTC).date() - timedelta(days=1)).isoformat()
folder.mkdir(parents=True, exist_ok=True)
for server in ("web-1", "web-2"):
    with (folder / f"{server}.jsonl").open("w", encoding="utf-8") as file:
        for _ in range(200):
            order = rng.randrange(10_000, 100_000)
            line = {name: text.format(order=order) for name, text in rng.choice(exchanges).items()}
            if options.broken and rng.random() < 0.4:
                line["response"] = BRUSH_OFF
            print(json.dumps(line), file=file)
print(f"Wrote 400 requests to {folder.relative_to(HERE)}")
