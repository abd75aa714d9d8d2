"""Write rents.csv: made-up flats, and the monthly rent of each."""

import csv
import random
from pathlib import Path

COLUMNS = ("district", "area", "floor", "furnished", "rent")
# Per square metre.
PRICES = {"centre": 19, "harbour": 18, "north": 11, "south": 12}


def flat(rng: random.Random) -> tuple[object, ...]:
    district = rng.choice(list(PRICES))
    area, floor = rng.randint(30, 90), rng.randint(0, 6)
    furnished = rng.random() < 0.3
    rent = (200 + PRICES[district] * area + 150 * furnished) * rng.uniform(0.7, 1.3)
    return district, area, floor, "yes" if furnished else "no", 5 * round(rent / 5)


def main() -> None:
    rng = random.Random(1)
    with Path(__file__).with_name("rents.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        writer.writerows(flat(rng) for _ in range(400))


if __name__ == "__main__":
    main()
