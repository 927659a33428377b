"""The terms of the search index, which saves comparing a new intent with every live one.

A term is a letter for its type, followed by text:

    D, T   a declared scope; a shorter form of one          weight: 1 if destructive
    O      an observed scope, in each form                  weight: 1 if destructive
    W      a word of the summary                            weight: the summary's word count
    G, U   a name that a diff removes; one that it uses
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
"""How many of the newest intents are compared, among those that cannot cause a HIGH conflict."""

_MAX_WORDS = 64
_FILLER = frozenset(["a", "an", "and", "for", "in", "of", "on", "the", "to", "with"])


def words(summary: str) -> set[str]:
    distinct = dict.fromkeys(word[:64] for word in re.findall(r"[^\W_]+", summary.casefold()) if word not in _FILLER)
    return set(list(distinct)[:_MAX_WORDS])


def stem(parts: Sequence[str]) -> str:
    return "".join(f"{part}/" for part in parts)


def term_ranges(letter: str, parts: Sequence[str]) -> Iterator[Span]:
    """Yield the index ranges that find a scope, its children and its parents. `letter` prefixes each term."""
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


def overlap_candidates(
    ledger: Ledger, declared: Iterable[Scope], observed: Iterable[Scope] = (), *, every: bool = False
) -> list[str]:
    """Return the live intents that may overlap these scopes.

    All destructive overlaps are included. Of the others only the newest are, unless `every` is set.
    """
    spans: set[tuple[str, str, bool]] = set()
    for scopes, letters in ((declared, "DTO"), (observed, "D")):
        for scope in scopes:
            found = [span for letter in letters for span in term_ranges(letter, shape(scope).parts)]
            found += [span for tail in tails(scope) for span in term_ranges("D", tail)]
            spans |= {(*span, scope.destructive) for span in found}
    matches = intents_in_spans(ledger, spans)
    destructive = [match["intent_id"] for match in matches if match["destructive"]]
    harmless = [match["intent_id"] for match in matches if not match["destructive"] and (every or match["declared"])]
    return destructive + (harmless if every else harmless[: MAX_HARMLESS + 1])
