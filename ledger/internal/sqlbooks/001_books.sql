-- Each store replaces the words in braces. A released file never changes.
-- An id or a label is a key, as books.Key and books.LabelKey make them.
-- began and lease are in microseconds since 1970, due in nanoseconds, and span,
-- start and resets in seconds. Money is in cents.

CREATE TABLE terra_open (
    id       {key} PRIMARY KEY,
    began    BIGINT NOT NULL,
    owner    TEXT NOT NULL,
    lease    BIGINT NOT NULL,
    estimate {money} NOT NULL,
    cents    {money} NOT NULL,
    event    TEXT NOT NULL
);

-- The labels of the open entries.
CREATE TABLE terra_holds (
    id    {key} NOT NULL,
    label {key} NOT NULL,
    PRIMARY KEY (id, label)
) {clustered};
CREATE INDEX terra_holds_by_label ON terra_holds (label);

-- The closed entries. The next three tables follow from this one.
CREATE TABLE terra_entries (
    id        {key} PRIMARY KEY,
    began     BIGINT NOT NULL,
    estimate  {money} NOT NULL,
    cents     {money} NOT NULL,
    abandoned BOOLEAN NOT NULL,
    event     TEXT NOT NULL
);

-- What a statement needs of each entry, in a tenth of the space.
CREATE TABLE terra_digests (
    began  BIGINT NOT NULL,
    id     {key} NOT NULL,
    digest {bytes} NOT NULL,
    PRIMARY KEY (began, id)
) {clustered};

CREATE TABLE terra_labels (
    label {key} NOT NULL,
    began BIGINT NOT NULL,
    id    {key} NOT NULL,
    PRIMARY KEY (label, began, id)
) {clustered};

CREATE TABLE terra_sums (
    label     {key} NOT NULL,
    span      BIGINT NOT NULL,
    start     BIGINT NOT NULL,
    cents     {money} NOT NULL,
    unknowns  BIGINT NOT NULL,
    estimates {money} NOT NULL,
    PRIMARY KEY (label, span, start)
) {clustered};

-- The closed entries that are still to be published.
CREATE TABLE terra_outbox (
    id      {key} PRIMARY KEY,
    due     BIGINT NOT NULL,
    refused INTEGER NOT NULL DEFAULT 0
) {clustered};
CREATE INDEX terra_outbox_by_due ON terra_outbox (due);

CREATE TABLE terra_budgets (
    label    {key} NOT NULL,
    period   TEXT NOT NULL,
    name     {bytes} NOT NULL,
    value    {bytes} NOT NULL,
    cents    {money} NOT NULL,
    hold     {money} NOT NULL,
    zone     TEXT NOT NULL,
    alert_at INTEGER NOT NULL,
    PRIMARY KEY (label, period)
);

-- The alerts that have been given.
CREATE TABLE terra_alerts (
    label  {key} NOT NULL,
    period TEXT NOT NULL,
    resets BIGINT NOT NULL,
    cents  {money} NOT NULL,
    PRIMARY KEY (label, period, resets, cents)
) {clustered};
