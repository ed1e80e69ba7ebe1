"""Mistakes that a user can mend, and help with naming the mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A mistake in a suite, a file or a command. The CLI prints it without a traceback and exits with 2."""


def suggest(wrong: str, names: Iterable[str]) -> str:
    """A sentence with the nearest right name and, where they are few, all of them."""
    known = sorted(set(names))
    nearest = get_close_matches(wrong.lower(), known, n=1, cutoff=0.6 if len(known) <= 30 else 0.3)
    sentences = [f"Did you mean '{nearest[0]}'?"] if nearest else []
    if 0 < len(known) <= 30:
        sentences.append(f"Choose from: {', '.join(known)}.")
    return " ".join(sentences)
