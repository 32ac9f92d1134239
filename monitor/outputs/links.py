"""Where a model's page is."""

from urllib.parse import quote, urlencode


def page_path(model: str, segment: str = "all") -> str:
    """Relative to the listener's root. Names go in the query: in a path, proxies would rewrite `/` and `..`."""
    query = {"name": model} | ({} if segment == "all" else {"segment": segment})
    return f"model?{urlencode(query, quote_via=quote)}"
