"""Public data sets with figures from scikit-learn. They are not part of the repository."""

import json
import os
from pathlib import Path

import pytest

NAMES = ["bank_marketing", "beijing_pm25", "ozone", "secom", "soccer_538"]


def dataset(name):
    folder = os.environ.get("PRIORWATCH_DATASETS")
    if not folder or not (Path(folder) / name).exists():
        pytest.skip(f"PRIORWATCH_DATASETS does not name a folder that holds {name}")
    return Path(folder).absolute() / name


def settings(name):
    """The model's config, and what scikit-learn found."""
    folder = dataset(name)
    expected = json.loads((folder / "expected.json").read_text())
    model = {
        "classes": expected["labels"],
        "positive": expected["positive"],
        "source": {"kind": "files", "path": str(folder / "production.csv.gz")},
        "evaluation": {"file": str(folder / "reference.csv.gz")},
        "reference": "evaluation",
        "segments": expected["segments"],
        "bucket": "1d",
    }
    return model, expected
