-- The new columns may be left out, so that a process of the release before can go on
-- writing while a fleet is upgraded.

-- What a run in flight holds beyond its cents, and whether a run that it started is in
-- flight. From here on, estimate is what its bill gains if it is abandoned.
ALTER TABLE terra_open ADD COLUMN hold {money};
ALTER TABLE terra_open ADD COLUMN parent BOOLEAN NOT NULL DEFAULT FALSE;

-- From here on, terra_entries.estimate is the bill's estimated cents. In older rows it is
-- that only if the usage is unknown. Nothing reads terra_sums.unknowns any more.

-- The price of a run that succeeded, from which the default hold is learned.
ALTER TABLE terra_labels ADD COLUMN price {money};

-- NULL is zero. A digest's first byte has its flags.
ALTER TABLE terra_digests ADD COLUMN estimated {money};
UPDATE terra_digests SET estimated = (SELECT estimate FROM terra_entries e WHERE e.id = terra_digests.id)
WHERE substr(digest, 1, 1) = {unknown};

CREATE INDEX terra_budgets_by_value ON terra_budgets (value);
