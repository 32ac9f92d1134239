"""The prevalence before labels arrive, from how each class is known to be predicted or scored."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from monitor.stats.arrays import Floats, ratio, sum_into
from monitor.stats.curves import Histogram
from monitor.stats.estimates import LabelMode
from monitor.stats.intervals import Interval
from monitor.stats.rates import rogan_gladen
from monitor.stats.reference import ENOUGH_ROWS
from monitor.stats.wording import named, percent

_Z = 1.959963984540054
#: Scores are cut where the positives' and the negatives' own shares reach these.
_CUTS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])


@dataclass(frozen=True)
class Provisional:
    """By class. NaN, with the reason, if it cannot be trusted."""

    prevalence: Floats
    limits: Interval
    withheld: str | None = None

    @staticmethod
    def withhold(classes: int, reason: str) -> "Provisional":
        unknown = np.full(classes, np.nan)
        return Provisional(unknown, Interval(unknown, unknown), reason)

    def sentence(self, classes: tuple[str, ...], positive: int | None) -> str:
        if self.withheld:
            return f"There is no provisional prevalence: {self.withheld}."
        shown = np.argsort(self.prevalence)[:6].tolist() if positive is None else [positive]
        parts = [
            f"{named(classes[c])} is {percent(self.prevalence[c])} "
            f"({percent(self.limits.lower[c])} to {percent(self.limits.upper[c])})"
            for c in shown
        ]
        return f"If the model is unchanged, the provisional prevalence of {', of '.join(parts)}."


@dataclass(frozen=True)
class Profile:
    """How the rows of each true class fall into categories: predicted classes, or ranges of scores."""

    #: [class, category]; each row sums to 1.
    shares: Floats
    #: [class]: as many plain rows as would measure those shares equally well.
    rows: Floats

    def worth(self, most: Floats) -> "Profile":
        return Profile(self.shares, np.minimum(self.rows, most))


def lang_reiczigel(
    flagged: float, n: float, recall: float, n_recall: float, specificity: float, n_spec: float
) -> Floats:
    """95% limits for Rogan and Gladen's estimate, allowing for the error in both rates."""
    flagged, n = (n * flagged + _Z**2 / 2) / (n + _Z**2), n + _Z**2
    recall, n_recall = (n_recall * recall + 1) / (n_recall + 2), n_recall + 2
    specificity, n_spec = (n_spec * specificity + 1) / (n_spec + 2), n_spec + 2
    p = rogan_gladen(flagged, recall, specificity)
    v_flagged, v_recall, v_spec = (
        rate * (1 - rate) / rows for rate, rows in ((flagged, n), (recall, n_recall), (specificity, n_spec))
    )
    error = np.sqrt(v_flagged + p**2 * v_recall + (1 - p) ** 2 * v_spec) / (recall + specificity - 1)
    skew = 2 * _Z**2 * (p * v_recall - (1 - p) * v_spec)
    return np.asarray(p + skew + _Z * error * np.array([-1, 1])).clip(0, 1)


def from_predictions(predicted: Floats, rows: float, profile: Profile) -> Provisional:
    """`predicted` is the mix of predictions among so many `rows`."""
    classes = len(predicted)
    if reason := _unfit(profile):
        return Provisional.withhold(classes, reason)
    mix, error, _ = _unmix(predicted, rows, profile)
    if (mix < -3 * error).any():
        return Provisional.withhold(classes, "no class mix would give these predictions, so the model has changed")
    if classes > 2:
        return _with_limits(mix, error)
    (specificity, recall), (n_spec, n_recall) = np.diag(profile.shares), profile.rows
    share = np.clip(rogan_gladen(predicted[1], recall, specificity), 0, 1)
    lower, upper = lang_reiczigel(predicted[1], rows, recall, n_recall, specificity, n_spec)
    limits = Interval(np.array([1 - upper, lower]), np.array([1 - lower, upper]))
    return _informative(Provisional(np.array([1 - share, share]), limits))


@dataclass(frozen=True)
class Ranges:
    """Scores cut into ranges, and how the labelled rows of each class fall into them."""

    cuts: Floats
    profile: Profile

    @staticmethod
    def of(known: Histogram, mode: LabelMode, positive: int) -> "Ranges | None":
        """None if there are too few rows, or too few distinct scores."""
        counted, weight = known.by_class(mode, positive)
        if (rows := counted.sum(0)).min() < ENOUGH_ROWS:
            return None
        below = np.cumsum(weight, 0) / weight.sum(0)
        cuts = np.unique(known.scores[np.concatenate([np.searchsorted(column, _CUTS) for column in below.T])])
        shares = np.stack([_in_ranges(cuts, known.scores, column) / column.sum() for column in weight.T])
        return Ranges(cuts, Profile(shares, rows)) if len(cuts) >= 3 else None


def _in_ranges(cuts: Floats, scores: Floats, values: Floats) -> Floats:
    return sum_into((len(cuts) + 1,), (np.searchsorted(cuts, scores, "right"),), values)


def from_scores(live: Histogram, predicted: Floats, known: Ranges, rows: Floats) -> Provisional | None:
    """Narrower than from predictions, and it can tell when the scores have changed. None if they cannot serve.

    `known` is worth at most `rows` plain rows of each class.
    """
    profile = known.profile.worth(rows)
    if not live.rows.any() or _unfit(profile):
        return None
    # Unlabelled rows may be here as well as in the weights of labelled ones, so only the predictions' mix is weighted.
    by_prediction = np.einsum("sap->sp", live.rows if live.rows[:, 2].any() else live.weight)
    seen = _in_ranges(known.cuts, live.scores, ratio(by_prediction, by_prediction.sum(0), 0) @ predicted)
    mix, error, misfit = _unmix(seen / seen.sum(), live.rows.sum(), profile)
    if chdtrc(len(seen) - 2, misfit) < 0.01 or (mix < -3 * error).any():
        return Provisional.withhold(2, "no class mix would give these scores, so the inputs or the model have changed")
    return _with_limits(mix, error)


def _unfit(profile: Profile) -> str | None:
    """Why the classes cannot be told apart, if they cannot."""
    if not profile.rows.min() >= ENOUGH_ROWS:
        return f"that takes rates from {ENOUGH_ROWS} labelled rows of each class"
    # The weakest contrast between the classes' profiles, in standard errors, is a chi-square statistic's root.
    pooled = profile.rows @ profile.shares / profile.rows.sum()
    contrasts = np.sqrt(profile.rows)[:, None] * ratio(profile.shares - pooled, np.sqrt(pooled), 0)
    weakest = np.linalg.svd(contrasts, compute_uv=False)[len(profile.rows) - 2]
    return "the model has too little skill to tell the classes apart" if weakest < 5 else None


def _unmix(seen: Floats, rows: float, profile: Profile) -> tuple[Floats, Floats, float]:
    """By generalised least squares: the mix that explains `seen`, its standard errors, and the chi-square left."""
    classes = len(profile.rows)
    # Half a row in each category keeps one that was never seen from counting as impossible.
    smoothed = profile.shares * profile.rows[:, None] + 0.5
    smoothed = (smoothed / smoothed.sum(1, keepdims=True))[:, :-1]
    # The last category and the last class are whatever the others leave.
    design, target = (profile.shares[:-1] - profile.shares[-1]).T[:-1], (seen - profile.shares[-1])[:-1]
    expand = np.vstack([np.eye(classes - 1), -np.ones(classes - 1)])
    mix = np.full(classes, 1 / classes)
    for _ in range(4):
        likely = mix.clip(0) / mix.clip(0).sum()
        noise = _multinomial((likely @ smoothed)[None], np.array([1 / rows]))
        precision = np.linalg.inv(noise + _multinomial(smoothed, likely**2 / profile.rows))
        covariance = np.linalg.inv(design.T @ precision @ design)
        free = covariance @ design.T @ precision @ target
        mix = np.append(free, 1 - free.sum())
    residual = target - design @ free
    return mix, np.sqrt(((expand @ covariance) * expand).sum(1)), float(residual @ precision @ residual)


def _multinomial(shares: Floats, factors: Floats) -> Floats:
    """The covariances of one draw from each row of `shares`, each times its factor, added up."""
    return np.asarray(np.diag(factors @ shares) - (shares.T * factors) @ shares)


def _with_limits(mix: Floats, error: Floats) -> Provisional:
    limits = Interval((mix - _Z * error).clip(0, 1), (mix.clip(0) + _Z * error).clip(0, 1))
    return _informative(Provisional(mix.clip(0) / mix.clip(0).sum(), limits))


def _informative(found: Provisional) -> Provisional:
    if (found.limits.upper - found.limits.lower).max() < 0.5:
        return found
    return Provisional.withhold(len(found.prevalence), "there are too few rows, or too little skill, for a useful one")
