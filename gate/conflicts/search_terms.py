"""The search index of live intents, which keeps a new plan from being compared with every other.

A term is a letter, which says what it stands for, and then text:

    D, T   a declared scope; a shorter spelling of one      weight: 1 if destructive
    O      an observed scope, in each spelling              weight: 1 if destructive
    W      a word of the summary                            weight: how many words that has
    G, U   a name that a diff takes away; one that it uses
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from gate.conflicts.scopes import shape, tails
from gate.ledger.scope import Scope
from gate.ledger.search_index import Terms, intents_in_spans
from gate.ledger.store import Ledger

Span = tuple[str, str]

DUPLICATE_SIMILARITY = 0.62
MAX_HARMLESS = 10
"""Of the intents that can give no HIGH finding, only this many of the newest are compared."""

_MAX_WORDS = 64
_FILLER = frozenset(["a", "an", "and", "for", "in", "of", "on", "the", "to", "with"])


def words(summary: str) -> set[str]:
    distinct = dict.fromkeys(word[:64] for word in re.findall(r"[^\W_]+", summary.casefold()) if word not in _FILLER)
    return set(list(distinct)[:_MAX_WORDS])


def stem(parts: Sequence[str]) -> str:
    return "".join(f"{part}/" for part in parts)


def around(letter: str, parts: Sequence[str]) -> Iterator[Span]:
    """The ranges of terms that hold a scope, whatever is within it, and whatever it is within."""
    whole = letter + stem(parts)
    yield whole, f"{whole[:-1]}0"  # "0" follows "/"
    for length in range(1, len(parts)):
        outer = letter + stem(parts[:length])
        yield outer, f"{outer}\x01"


def scope_terms(scopes: Iterable[Scope], whole: str, shortened: str) -> Terms:
    terms: Terms = {}
    for scope in sorted(scopes, key=lambda scope: scope.destructive):
        for term in (whole + stem(shape(scope).parts), *(shortened + stem(tail) for tail in tails(scope))):
            terms[term] = scope.destructive
    return terms


def declared_terms(summary: str | None, scopes: Iterable[Scope]) -> Terms:
    summary_words = words(summary or "")
    return scope_terms(scopes, "D", "T") | {f"W{word}": len(summary_words) for word in summary_words}


def touching(
    ledger: Ledger, declared: Iterable[Scope], observed: Iterable[Scope] = (), *, every: bool = False
) -> list[str]:
    """The live intents that may overlap these scopes: all where either side destroys, and the newest of the rest."""
    spans: set[tuple[str, str, bool]] = set()
    for scopes, letters in ((declared, "DTO"), (observed, "D")):
        for scope in scopes:
            found = [span for letter in letters for span in around(letter, shape(scope).parts)]
            found += [span for tail in tails(scope) for span in around("D", tail)]
            spans |= {(*span, scope.destructive) for span in found}
    matches = intents_in_spans(ledger, spans)
    destructive = [match.intent_id for match in matches if match.destructive]
    harmless = [match.intent_id for match in matches if not match.destructive and (every or match.declared)]
    return destructive + (harmless if every else harmless[: MAX_HARMLESS + 1])
