"""Write made-up data for one of the configs beside this file, up to 2026-06-01, with a copy of that config.

python config/simulate.py defect-line|fraud NEW_FOLDER
"""

import argparse
import shutil
from pathlib import Path

import duckdb
import numpy as np

END = np.datetime64("2026-06-01T00:00:00", "us")
# numpy promises that this generator's numbers never change, so the manual's figures stay true.
random = np.random.RandomState(1)


def times(days: int, per_day: int) -> np.ndarray:
    return END - np.sort(random.randint(1, days * 86400, days * per_day))[::-1].astype("timedelta64[s]")


def during(time: np.ndarray, start: str, end: str) -> np.ndarray:
    return (time >= np.datetime64(start)) & (time < np.datetime64(end))


def happens(chance: np.ndarray) -> np.ndarray:
    return random.random_sample(len(chance)) < chance


def write(query: str, file: Path, **columns: np.ndarray) -> None:
    file.parent.mkdir(parents=True)
    with duckdb.connect() as db:
        db.register("made", columns)
        db.execute(f"COPY ({query}) TO ?", [str(file)])


def defect_line(folder: Path) -> None:
    time = times(days=45, per_day=20_000)
    line = random.randint(0, 2, len(time))
    bad_paste = during(time, "2026-05-12", "2026-05-16") & (line == 1)
    smudged_lens = during(time, "2026-05-27", "2026-06-01")
    defect = happens(np.where(bad_paste, 0.02, 0.003))
    flagged = happens(np.where(defect, np.where(smudged_lens, 0.6, 0.92), 0.04))
    inspected = time < END - np.timedelta64(2, "h")
    write(
        """SELECT 'SN' || serial AS serial, time + INTERVAL 2 HOUR AS timestamp, ['A', 'B'][line + 1] AS line,
            if(hour(timestamp) BETWEEN 6 AND 17, 'day', 'night') AS shift, if(flagged, 'defect', 'good') AS predicted,
            if(inspected, if(defect, 'defect', 'good'), NULL) AS inspection FROM made""",
        folder / "outcomes/units.csv",
        serial=np.arange(len(time)),
        time=time,
        line=line,
        flagged=flagged,
        defect=defect,
        inspected=inspected,
    )


def fraud(folder: Path) -> None:
    time = times(days=180, per_day=5_000)
    payment, country = np.arange(len(time)), random.randint(0, 3, len(time))
    new_trick = during(time, "2026-02-01", "2026-02-11")
    stolen_cards = during(time, "2026-05-22", "2026-06-01")
    is_fraud = happens(np.where(stolen_cards, 0.03, 0.01))
    flagged = happens(np.where(is_fraud, np.where(new_trick, 0.55, 0.85), 0.02))
    write(
        """SELECT payment AS payment_id, time AS decided_at, 'card-fraud' AS model,
            ['DE', 'FR', 'NL'][country + 1] AS country, flagged::INT AS flagged FROM made""",
        folder / "decisions/2026/payments.parquet",
        payment=payment,
        time=time,
        country=country,
        flagged=flagged,
    )
    days = random.lognormal(np.log(21), 0.45, len(time)).clip(max=58)
    disputed = time + (days * 86400).astype("timedelta64[s]")
    known = is_fraud & (disputed < END)
    write(
        "SELECT payment AS payment_id, 1 AS is_fraud, disputed AS labelled_at FROM made ORDER BY disputed",
        folder / "chargebacks/all.csv",
        payment=payment[known],
        disputed=disputed[known],
    )


if __name__ == "__main__":
    stories = {"defect-line": defect_line, "fraud": fraud}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("story", choices=stories)
    parser.add_argument("folder", type=Path)
    chosen = parser.parse_args()
    if chosen.folder.exists():
        parser.error(f"{chosen.folder} exists; name a new folder")
    stories[chosen.story](chosen.folder)
    shutil.copy(Path(__file__).with_name(f"{chosen.story}.yaml"), chosen.folder / "priorwatch.yaml")
