"""The error that users are meant to see, and helpers for wording it."""

from collections.abc import Iterable
from difflib import get_close_matches


class DefectsmithError(Exception):
    """Bad input. The message names the cause and the fix."""


def some(names: Iterable[object], limit: int = 8) -> str:
    """Join the first few names and count the rest."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def bullets(lines: Iterable[object]) -> str:
    return "".join(f"\n  {line}" for line in lines)


def suggest(word: str, choices: Iterable[str]) -> str:
    """Point to the nearest valid choice, or list them when none is near."""
    known = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(word.lower(), known, n=1, cutoff=0.5):
        return f"Did you mean '{known[nearest[0]]}'?"
    return f"Choose from: {some(known.values(), 20)}."
