-- Times are milliseconds since 1970.

CREATE TABLE jobs (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    root TEXT NOT NULL,
    kind TEXT NOT NULL,
    status TEXT NOT NULL,
    title TEXT NOT NULL,
    correlation_id TEXT,
    -- The first job of a chain of resumes.
    thread TEXT NOT NULL,
    -- The host conversation that started the job.
    owner TEXT,
    branch TEXT,
    -- JSON: phase, last activity and usage so far.
    progress TEXT NOT NULL DEFAULT '{}',
    created INTEGER NOT NULL,
    active INTEGER NOT NULL,
    ended INTEGER,
    -- When its result was last read. Null means never.
    used INTEGER,
    delivered INTEGER NOT NULL DEFAULT 0,
    returned_bytes INTEGER NOT NULL DEFAULT 0,
    takes_messages INTEGER NOT NULL,
    cancel_requested INTEGER NOT NULL DEFAULT 0,
    kept INTEGER NOT NULL DEFAULT 0,
    applied INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX jobs_by_root ON jobs (root, sequence);
CREATE INDEX jobs_by_thread ON jobs (thread, sequence);
CREATE INDEX jobs_by_correlation ON jobs (correlation_id) WHERE correlation_id IS NOT NULL;
CREATE INDEX jobs_unfinished ON jobs (sequence) WHERE ended IS NULL;
CREATE INDEX jobs_undelivered ON jobs (owner) WHERE delivered = 0;

-- JSON that can be large, apart from `jobs` so that a list never reads it.
CREATE TABLE documents (
    job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (job, name)
);

CREATE TABLE messages (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    mode TEXT NOT NULL,
    text TEXT NOT NULL
);

CREATE TABLE baselines (key TEXT PRIMARY KEY, value TEXT NOT NULL, created INTEGER NOT NULL);

-- The guided loop. A session's job is the one with its `correlation_id`.
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    intent TEXT NOT NULL,
    host_budget TEXT NOT NULL,
    task TEXT NOT NULL,
    created INTEGER NOT NULL,
    correlation_id TEXT AS (task ->> 'correlation_id')
);
CREATE INDEX sessions_by_correlation ON sessions (correlation_id);
CREATE INDEX sessions_by_owner ON sessions (owner, created);
