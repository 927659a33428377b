"""The `terms` table, which indexes live intents. gate.conflicts.search_terms defines the terms."""

from collections.abc import Iterable

from gate.ledger.store import Ledger, Row, within_span

Terms = dict[str, int]


def write_terms(ledger: Ledger, intent_id: str, terms: Terms) -> None:
    seq = ledger.find("intents", "int", intent_id)["seq"]
    ledger.execute("DELETE FROM terms WHERE intent_seq = ?", seq)
    ledger.execute("INSERT OR IGNORE INTO terms SELECT key, ?, value FROM json_each(?)", seq, terms)


def intents_in_spans(ledger: Ledger, spans: Iterable[tuple[str, str, bool]]) -> list[Row]:
    """Return the intents with a term in one of these (low, high, is destructive) ranges, newest first.

    A row is `destructive` if either matching scope is, and `declared` unless only observed scopes matched.
    """
    query = (
        "SELECT id AS intent_id, destructive, declared FROM ("
        " SELECT intent_seq, max(weight OR json_extract(value, '$[2]')) AS destructive,"
        " max(term NOT GLOB 'O*') AS declared"
        f" FROM json_each(?) CROSS JOIN terms ON {within_span('term')} GROUP BY intent_seq"
        ") JOIN intents ON seq = intent_seq ORDER BY seq DESC"
    )
    return ledger.rows(query, list(spans))


def intents_with_words(ledger: Ledger, words: set[str], min_similarity: float, limit: int) -> list[str]:
    """Return the intents whose summaries have the highest Jaccard similarity to these words."""
    query = (
        "SELECT id FROM ("
        " SELECT intent_seq, count(*) * 1.0 / (?2 + weight - count(*)) AS similarity FROM terms"
        " WHERE term IN (SELECT 'W' || value FROM json_each(?1)) GROUP BY intent_seq HAVING similarity >= ?3"
        " ORDER BY similarity DESC, intent_seq DESC LIMIT ?4"
        ") JOIN intents ON seq = intent_seq"
    )
    return ledger.column(query, list(words), len(words), min_similarity, limit)


def intents_with_terms(ledger: Ledger, terms: list[str], limit: int = 100) -> list[str]:
    """Return the intents that best match these exact terms. A rare term counts for more than a common one."""
    query = (
        "SELECT id FROM ("
        " SELECT intent_seq, sum(share) AS score FROM ("
        "  SELECT intent_seq, 1.0 / count(*) OVER (PARTITION BY term) AS share FROM terms"
        "  WHERE term IN (SELECT value FROM json_each(?))"
        " ) GROUP BY intent_seq ORDER BY score DESC, intent_seq DESC LIMIT ?"
        ") JOIN intents ON seq = intent_seq"
    )
    return ledger.column(query, terms, limit)
