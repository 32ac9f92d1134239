"""NannyML on the simulated counts. Runs under the Python that has NannyML; see peer.py.

Its calculators need rows, and thousands of runs of six million rows would take days. So each chunk's metric is
worked out from the counts and given to NannyML's own threshold, after a check on one run, expanded to rows,
that the calculators raise exactly the same alerts.
"""

import sys

import nannyml as nml
import numpy as np
import pandas as pd
from nannyml.thresholds import StandardDeviationThreshold

REFERENCE_HOURS = 30 * 24
METRICS = ("prevalence", "recall", "specificity")
#: Alerts this close together count as one episode, as they would in priorwatch.
MERGED_HOURS = 12


def alerts(cells: np.ndarray, hours: int, sigmas: float) -> np.ndarray:
    """From [run, hour, actual, predicted] to [run, metric, chunk after the reference]."""
    chunks = cells.reshape(len(cells), -1, hours, 2, 2).sum(2)
    by_class = chunks.sum(-1)
    with np.errstate(invalid="ignore"):
        recalls = chunks.diagonal(0, -2, -1) / by_class
    values = np.stack([by_class[..., 1] / by_class.sum(-1), recalls[..., 1], recalls[..., 0]], 1)
    reference, analysis = np.split(values, [REFERENCE_HOURS // hours], -1)
    threshold = StandardDeviationThreshold(sigmas, sigmas)
    limits = np.array([[threshold.thresholds(series) for series in run] for run in reference])
    return (analysis < limits[..., :1]) | (analysis > limits[..., 1:])


def episodes(cells: np.ndarray, hours: int, sigmas: float) -> float:
    found = alerts(cells, hours, sigmas)
    run, metric, chunk = np.nonzero(found)
    position = (run * len(METRICS) + metric) * 10_000 + chunk
    return float((np.diff(position, prepend=-10_000) > 1 + MERGED_HOURS // hours).sum() / len(cells))


def median_delay(cells: np.ndarray, onsets: np.ndarray, hours: int, sigmas: float, metric: int) -> float:
    found = alerts(cells, hours, sigmas)[:, metric]
    after = REFERENCE_HOURS + hours * (1 + np.arange(found.shape[1])) - onsets[:, None]
    return float(np.median(np.where(found & (after > 0), after, np.inf).min(1)))


def widened(cells: np.ndarray, hours: int, target: float) -> float:
    low, high = 2.0, 20.0
    for _ in range(11):
        middle = (low + high) / 2
        low, high = (middle, high) if episodes(cells, hours, middle) > target else (low, middle)
    return high


def check_against_the_calculators(cells: np.ndarray) -> None:
    cells = cells[: REFERENCE_HOURS + 4 * 24]
    hour, actual, predicted = (index.ravel().repeat(cells.ravel()) for index in np.indices(cells.shape))
    rows = pd.DataFrame(
        {"time": pd.Timestamp("2026-01-05") + pd.to_timedelta(hour, "h"), "y": actual, "guess": predicted}
    )
    rows["score"] = predicted * 0.8 + 0.1
    reference, analysis = rows[hour < REFERENCE_HOURS], rows[hour >= REFERENCE_HOURS]
    for hours, period in ((24, "D"), (1, "h")):
        chunking = {"timestamp_column_name": "time", "chunk_period": period}
        performance = nml.PerformanceCalculator(
            metrics=list(METRICS[1:]),
            y_true="y",
            y_pred="guess",
            y_pred_proba="score",
            problem_type="classification_binary",
            **chunking,
        )
        mean = nml.SummaryStatsAvgCalculator(column_names=["y"], **chunking)
        tables = [c.fit(reference).calculate(analysis).filter(period="analysis").to_df() for c in (mean, performance)]
        theirs = [tables[0]["y", "alert"], *(tables[1][metric, "alert"] for metric in METRICS[1:])]
        ours = alerts(cells[None], hours, 3)[0]
        assert ours.any()
        assert np.array_equal(theirs, ours), f"the calculators differ on chunks of {hours} h"


def main() -> None:
    data, target = dict(np.load(sys.argv[1])), float(sys.argv[2])
    check_against_the_calculators(data["prior ×2"][0])
    print(f"NannyML {nml.__version__}; its calculators agree. Widened to {target:.3f} false alarms in the mild world.")
    incidents = {name: next(i for i, m in enumerate(("prior", *METRICS[1:])) if m in name) for name in list(data)[5:]}
    print(f"false alarms in clean / mild / harsh; median hours to {' / '.join(incidents)}")
    for hours in (24, 1):
        for sigmas in (3, widened(data["tuning"], hours, target)):
            false_alarms = [f"{episodes(data[world], hours, sigmas):.3f}" for world in ("clean", "mild", "harsh")]
            delays = [
                f"{median_delay(data[name], data['onsets'], hours, sigmas, m):g}" for name, m in incidents.items()
            ]
            print(f"{hours} h chunks, {sigmas:.2f} sigma: {' / '.join(false_alarms)}; {' / '.join(delays)}")


if __name__ == "__main__":
    main()
