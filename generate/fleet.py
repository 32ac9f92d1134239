"""The Fleet dashboard: which model needs a look."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from generate import states
from generate.grafana import EVERYWHERE, TARGET, Rows, frame
from generate.panels import About, Column, listing, timeline
from generate.states import NOT_SCRAPED, VERDICT_STATES, WORKING

_MODELS = EVERYWHERE.pin("segment", '="all"').per("model")


def dashboard() -> Dashboard:
    models = listing(
        About(
            "Models",
            "Worst first. The ages are of the newest prediction and of the last finished cycle. A model is not "
            "reporting if it was seen in the time range and is gone now.",
            NOT_SCRAPED,
            "none",
            24,
        ),
        ["model"],
        Column("Verdict", states.verdict_or_silence(_MODELS), "none", VERDICT_STATES),
        Column("Newest outcome", f"time() - {_MODELS('newest_outcome_timestamp_seconds')}", "s"),
        Column("Last cycle", f"time() - {_MODELS('last_cycle_timestamp_seconds')}", "s"),
        Column("Sources", f"min by (model) ({_MODELS.series('source_up')})", "none", WORKING),
        Column("Ledger", _MODELS("model_up"), "none", WORKING),
        links={"model": states.model_link("model")},
    )
    history = timeline(
        About("Verdicts over time", "A gap is a time with no scrape.", NOT_SCRAPED, "none", 24),
        states.verdict(_MODELS),
        "{{model}}",
        VERDICT_STATES,
    )
    seen = f"last_over_time({EVERYWHERE.series('build_info')}[$__range])"
    daemons = listing(
        About("Daemons", "Each priorwatch that was seen in the time range.", NOT_SCRAPED, "none", 24, 5),
        ["job", "instance"],
        Column(
            "Scrape",
            f"max by (job, instance) (up{{{', '.join(TARGET)}}} and on (job, instance) {seen} or 0 * {seen})",
            "none",
            WORKING,
        ),
        Column("Last reload", EVERYWHERE("config_last_reload_successful", "job", "instance"), "none", WORKING),
        Column("Cycles every", EVERYWHERE("interval_seconds", "job", "instance"), "s"),
    )
    rows: Rows = {"Now": [models, states.firing_alerts(EVERYWHERE, 24)], "History and daemons": [history, daemons]}
    return frame("Fleet", "Each model's verdict, freshness and firing alerts.", [], rows)
