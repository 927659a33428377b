-- Each intent's last finished verification, so that ordering and ranking intents reads no verification.
ALTER TABLE intents ADD COLUMN last_reason TEXT;
ALTER TABLE intents ADD COLUMN verified_at TEXT NOT NULL DEFAULT '';
CREATE INDEX intents_by_activity ON intents (status, max(updated_at, verified_at));

UPDATE intents SET (last_reason, verified_at) = (
    SELECT json_extract(record, '$.reason'), json_extract(record, '$.started_at')
    FROM verifications WHERE intent_id = intents.id AND finished ORDER BY seq DESC LIMIT 1
) WHERE id IN (SELECT intent_id FROM verifications WHERE finished);
