"""The search index of live intents, which keeps a new plan from being compared with every other.

A term is a letter, which says what it stands for, and then text:

    D, T   a declared scope; a shorter spelling of one      weight: 1 if destructive
    O      an observed scope, in each spelling              weight: 1 if destructive
    W      a word of the summary                            weight: how many words that has
    G, U   a name that a diff takes away; one that it uses
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from gate.conflicts.scopes import Scope, shape, tails
from gate.ledger.store import Ledger

Terms = dict[str, int]
Span = tuple[str, str]

DUPLICATE_SIMILARITY = 0.62
MAX_HARMLESS = 10
"""Of the intents that can give no HIGH finding, only this many of the newest are compared."""
MAX_LEADS = 100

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


def within_span(column: str) -> str:
    """The SQL that joins `json_each` of a list of spans to an indexed column."""
    return f"{column} >= json_extract(value, '$[0]') AND {column} < json_extract(value, '$[1]')"


def scope_terms(scopes: Iterable[Scope], whole: str, shortened: str) -> Terms:
    terms: Terms = {}
    for scope in sorted(scopes, key=lambda scope: scope.destructive):
        for term in (whole + stem(shape(scope).parts), *(shortened + stem(tail) for tail in tails(scope))):
            terms[term] = scope.destructive
    return terms


def declared_terms(summary: str | None, scopes: Iterable[Scope]) -> Terms:
    summary_words = words(summary or "")
    return scope_terms(scopes, "D", "T") | {f"W{word}": len(summary_words) for word in summary_words}


def write_terms(ledger: Ledger, intent_id: str, terms: Terms) -> None:
    seq = ledger.find("intents", "int", intent_id)["seq"]
    ledger.execute("DELETE FROM terms WHERE intent_seq = ?", seq)
    ledger.execute("INSERT OR IGNORE INTO terms SELECT key, ?, value FROM json_each(?)", seq, terms)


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
    rows = ledger.rows(
        "SELECT id, grave, declared FROM ("
        " SELECT intent_seq, max(weight OR json_extract(value, '$[2]')) AS grave, max(term NOT GLOB 'O*') AS declared"
        f" FROM json_each(?) CROSS JOIN terms ON {within_span('term')} GROUP BY intent_seq"
        ") JOIN intents ON seq = intent_seq ORDER BY seq DESC",
        list(spans),
    )
    harmless = [row["id"] for row in rows if not row["grave"] and (every or row["declared"])]
    return [row["id"] for row in rows if row["grave"]] + (harmless if every else harmless[: MAX_HARMLESS + 1])


def worded_alike(ledger: Ledger, summary: str) -> list[str]:
    """The live intents whose summaries come closest to this one, of those that are close enough to be duplicates."""
    own = words(summary)
    rows = ledger.rows(
        "SELECT id FROM ("
        " SELECT intent_seq, count(*) * 1.0 / (?2 + weight - count(*)) AS similarity FROM terms"
        " WHERE term IN (SELECT 'W' || value FROM json_each(?1)) GROUP BY intent_seq HAVING similarity >= ?3"
        " ORDER BY similarity DESC, intent_seq DESC LIMIT ?4"
        ") JOIN intents ON seq = intent_seq",
        list(own),
        len(own),
        DUPLICATE_SIMILARITY,
        MAX_HARMLESS + 1,
    )
    return [row["id"] for row in rows]


def holding(ledger: Ledger, terms: Iterable[str]) -> list[str]:
    """The live intents that have these very terms. A term counts for more, the fewer that have it."""
    rows = ledger.rows(
        "SELECT id FROM ("
        " SELECT intent_seq, sum(share) AS lead FROM ("
        "  SELECT intent_seq, 1.0 / count(*) OVER (PARTITION BY term) AS share FROM terms"
        "  WHERE term IN (SELECT value FROM json_each(?))"
        " ) GROUP BY intent_seq ORDER BY lead DESC, intent_seq DESC LIMIT ?"
        ") JOIN intents ON seq = intent_seq",
        list(terms),
        MAX_LEADS,
    )
    return [row["id"] for row in rows]
