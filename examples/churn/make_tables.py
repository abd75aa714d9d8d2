"""Write january.csv and february.csv: made-up customers, and whether each one left."""

import csv
import random
from pathlib import Path

COLUMNS = ("contract", "plan", "months", "monthly_fee", "support_calls", "churned")
FEES = {"basic": (15, 40), "plus": (35, 75), "premium": (70, 120)}


def customer(rng: random.Random, price_rise: bool) -> tuple[object, ...]:
    contract = rng.choices(["monthly", "annual"], [55, 45])[0]
    plan = rng.choice(list(FEES))
    months, fee = rng.randint(1, 48), rng.randint(*FEES[plan])
    calls = rng.choices(range(7), [30, 22, 15, 12, 9, 7, 5])[0]
    reasons = {"monthly": months <= 6 or calls >= 4, "annual": price_rise and fee > 90}
    churned = rng.random() < (0.85 if reasons[contract] else 0.06)
    return contract, plan, months, fee, calls, "yes" if churned else "no"


def main() -> None:
    rng = random.Random(1)
    for month, price_rise in (("january", False), ("february", True)):
        with Path(__file__).with_name(f"{month}.csv").open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(COLUMNS)
            writer.writerows(customer(rng, price_rise) for _ in range(1000))


if __name__ == "__main__":
    main()
