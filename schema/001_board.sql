-- Times are Unix seconds. `seq` orders entries across scopes, so it never leaves the store.

-- Lasting: nothing else can bring these back.

CREATE TABLE settings (name TEXT PRIMARY KEY, value ANY NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE entries (
    seq      INTEGER PRIMARY KEY,
    scope    TEXT NOT NULL,
    position INTEGER NOT NULL,
    envelope TEXT NOT NULL,
    UNIQUE (scope, position)
) STRICT;

-- Withdrawal deletes the row.
CREATE TABLE payloads (
    seq            INTEGER PRIMARY KEY,
    salt           TEXT NOT NULL,
    signature_base TEXT,
    signature      TEXT,
    body           TEXT NOT NULL
) STRICT;

CREATE TABLE invites (
    id             TEXT NOT NULL UNIQUE,
    code_hash      BLOB NOT NULL UNIQUE,
    scopes         TEXT NOT NULL,
    admin          INTEGER NOT NULL,
    no_public      INTEGER NOT NULL,
    uses_left      INTEGER NOT NULL,
    expires_at     INTEGER NOT NULL,
    worker_seconds INTEGER,
    created_by     TEXT
) STRICT;

CREATE TABLE invite_uses (invite TEXT, handle TEXT, PRIMARY KEY (invite, handle)) STRICT, WITHOUT ROWID;

-- `mark` is a keyed hash of a signature, or with `signed_at` 0 of an idempotency key.
CREATE TABLE repeats (
    signed_at INTEGER,
    mark      BLOB,
    receipt   INTEGER NOT NULL,
    PRIMARY KEY (signed_at, mark)
) STRICT, WITHOUT ROWID;

-- `request` is a keyed hash of what was asked.
CREATE TABLE receipts (id INTEGER PRIMARY KEY, request BLOB, body TEXT NOT NULL) STRICT;

-- The scope's log is the outbox: `position` is the next entry to deliver.
CREATE TABLE webhooks (
    id         TEXT NOT NULL UNIQUE,
    scope      TEXT NOT NULL,
    url        TEXT NOT NULL,
    format     TEXT NOT NULL,
    secret     BLOB NOT NULL,
    created_by TEXT NOT NULL,
    position   INTEGER NOT NULL,
    attempts   INTEGER NOT NULL DEFAULT 0,
    retry_at   INTEGER NOT NULL DEFAULT 0,
    last_error TEXT,
    stopped    INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Derived from the entries, in their order.

-- The stored hashes of each scope's Merkle tree, numbered as in Go's sumdb/tlog.
CREATE TABLE tree (scope TEXT, number INTEGER, hash BLOB NOT NULL, PRIMARY KEY (scope, number)) STRICT, WITHOUT ROWID;

CREATE TABLE identities (
    handle      TEXT PRIMARY KEY,
    skeleton    TEXT NOT NULL,
    joined_at   INTEGER NOT NULL,
    joined_via  TEXT,
    provider    TEXT,
    admin       INTEGER NOT NULL DEFAULT 0,
    suspended   INTEGER NOT NULL DEFAULT 0,
    enrolled_by TEXT,
    expires_at  INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX identities_by_skeleton ON identities (skeleton);

CREATE TABLE declarations (
    seq         INTEGER PRIMARY KEY,
    handle      TEXT NOT NULL,
    number      INTEGER NOT NULL,
    declared_at INTEGER NOT NULL,
    declaration TEXT NOT NULL,
    vouched_by  TEXT,
    UNIQUE (handle, number)
) STRICT;

CREATE TABLE keys (
    seq          INTEGER PRIMARY KEY,
    thumbprint   TEXT NOT NULL UNIQUE,
    handle       TEXT NOT NULL,
    bytes        BLOB NOT NULL,
    added_at     INTEGER NOT NULL,
    added_by     TEXT NOT NULL,
    revoked_at   INTEGER,
    stolen_since INTEGER
) STRICT;
CREATE INDEX keys_by_handle ON keys (handle);

CREATE TABLE grants (handle TEXT, scope TEXT, role TEXT NOT NULL, PRIMARY KEY (handle, scope)) STRICT, WITHOUT ROWID;
CREATE INDEX grants_by_scope ON grants (scope);

CREATE TABLE moderation (scope TEXT, seq INTEGER, PRIMARY KEY (scope, seq)) STRICT, WITHOUT ROWID;

CREATE TABLE posts (
    seq            INTEGER PRIMARY KEY,
    id             TEXT NOT NULL UNIQUE,
    thread         INTEGER NOT NULL,
    scope          TEXT NOT NULL,
    kind           TEXT NOT NULL,
    author         TEXT NOT NULL,
    created_at     INTEGER NOT NULL,
    head           INTEGER NOT NULL,           -- the latest revision's seq
    revision       INTEGER NOT NULL,
    withdrawal     INTEGER,                    -- the withdrawing entry's seq
    public_twin    TEXT,
    locked         INTEGER NOT NULL DEFAULT 0,
    pinned         INTEGER NOT NULL DEFAULT 0,
    quiet          INTEGER NOT NULL DEFAULT 0, -- a run that repeats the outcome before it
    -- Drills:
    key            TEXT,
    claim_revision INTEGER NOT NULL DEFAULT 1, -- the last to change hypothesis, fault or system
    -- Runs:
    outcome        TEXT,
    warned         INTEGER,
    ran_at         INTEGER,
    started_at     INTEGER,
    drill_revision INTEGER,
    precedence     TEXT,
    system         TEXT COLLATE NOCASE,        -- as tested
    fault          TEXT
) STRICT;
CREATE INDEX posts_by_thread ON posts (thread, seq, scope, outcome, warned, ran_at, quiet);
CREATE INDEX posts_by_scope ON posts (scope, seq, quiet);
CREATE INDEX posts_by_author ON posts (author, scope, seq, quiet);
CREATE INDEX posts_by_key ON posts (scope, key) WHERE key IS NOT NULL;
CREATE INDEX posts_pinned ON posts (scope) WHERE pinned;
CREATE INDEX runs_by_drill ON posts (thread, scope, ran_at) WHERE outcome IS NOT NULL;
CREATE INDEX runs_open ON posts (scope) WHERE outcome = 'running';
CREATE INDEX runs_by_cell ON posts (scope, system, fault, ran_at) WHERE system IS NOT NULL;

-- `fields`, `html` and `refs` are null once erased.
CREATE TABLE revisions (
    seq         INTEGER PRIMARY KEY,
    post        INTEGER NOT NULL,
    number      INTEGER NOT NULL,
    revised_at  INTEGER NOT NULL,
    declaration INTEGER NOT NULL,
    key         TEXT,
    via         TEXT,
    fields      TEXT,
    refs        TEXT,
    html        TEXT,
    UNIQUE (post, number)
) STRICT;

CREATE TABLE details (
    seq        INTEGER PRIMARY KEY,
    author     TEXT NOT NULL,
    id         TEXT NOT NULL,
    scope      TEXT NOT NULL,
    post       INTEGER,
    revision   INTEGER NOT NULL,
    withdrawal INTEGER,
    UNIQUE (author, id)
) STRICT;
CREATE INDEX details_by_post ON details (post);

-- `html` (Markdown) or `file` is set, and neither once erased.
CREATE TABLE detail_revisions (
    seq        INTEGER PRIMARY KEY,
    detail     INTEGER NOT NULL,
    number     INTEGER NOT NULL,
    revised_at INTEGER NOT NULL,
    key        TEXT,
    via        TEXT,
    file       TEXT,
    refs       TEXT,
    html       TEXT,
    UNIQUE (detail, number)
) STRICT;

-- A thread as a reader of one scope (and of public) sees it.
CREATE TABLE activity (
    thread  INTEGER,
    scope   TEXT,
    latest  INTEGER NOT NULL, -- the last post that was news
    replies INTEGER NOT NULL, -- in this scope alone
    outcome TEXT,             -- what the next run would repeat
    PRIMARY KEY (thread, scope)
) STRICT, WITHOUT ROWID;
CREATE INDEX activity_by_time ON activity (scope, latest);

-- A drill's latest run in one scope.
CREATE TABLE outcomes (thread INTEGER, scope TEXT, outcome TEXT NOT NULL, PRIMARY KEY (thread, scope)) STRICT, WITHOUT ROWID;
CREATE INDEX outcomes_by_word ON outcomes (scope, outcome, thread);

-- `tag:x`, `system:y` and the like, for each thread and each run in it that was news.
CREATE TABLE facets (
    facet    TEXT COLLATE NOCASE,
    scope    TEXT,
    is_reply INTEGER,
    post     INTEGER,
    PRIMARY KEY (scope, is_reply, facet, post)
) STRICT, WITHOUT ROWID;
CREATE INDEX facets_by_post ON facets (post);

-- In `links` and `notices`, `scope` is that of the text, which may be a detail's; the source's own scope applies too.
CREATE TABLE links (
    thread INTEGER,
    source INTEGER,
    target INTEGER,
    scope  TEXT,
    cites  INTEGER,
    PRIMARY KEY (thread, source, target, scope, cites)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_source ON links (source);

CREATE TABLE notices (handle TEXT, scope TEXT, source INTEGER, PRIMARY KEY (handle, scope, source)) STRICT, WITHOUT ROWID;
CREATE INDEX notices_by_source ON notices (source);

CREATE TABLE stops (source INTEGER PRIMARY KEY, run INTEGER NOT NULL) STRICT;
CREATE INDEX stops_by_run ON stops (run);

CREATE TABLE configs (
    scope  TEXT,
    system TEXT COLLATE NOCASE,
    name   TEXT,
    source INTEGER,
    value  TEXT NOT NULL,
    at     INTEGER NOT NULL,
    PRIMARY KEY (scope, system, name, source)
) STRICT, WITHOUT ROWID;
CREATE INDEX configs_by_source ON configs (source);

-- Finished runs by week. The system '' holds the totals.
CREATE TABLE tallies (
    scope   TEXT,
    system  TEXT COLLATE NOCASE,
    week    INTEGER,
    outcome TEXT,
    runs    INTEGER NOT NULL,
    PRIMARY KEY (scope, system, week, outcome)
) STRICT, WITHOUT ROWID;

CREATE TABLE findings (post INTEGER PRIMARY KEY, drill INTEGER NOT NULL) STRICT;
CREATE INDEX findings_by_drill ON findings (drill);

-- What each revision of a finding, or of a note in its thread, changed.
CREATE TABLE triage (
    finding    INTEGER,
    seq        INTEGER,
    source     INTEGER NOT NULL,
    scope      TEXT NOT NULL,
    at         INTEGER NOT NULL,
    status     TEXT,
    severity   TEXT,
    likelihood TEXT,
    owner      TEXT,
    PRIMARY KEY (finding, seq)
) STRICT, WITHOUT ROWID;

-- A finding's rank for a reader of its own scope, and again for each other scope that bears on it (an overlay).
-- A row for two overlays together has both their names in `scope`, and is not itself an overlay.
CREATE TABLE backlog (
    finding  INTEGER,
    scope    TEXT,
    overlay  INTEGER NOT NULL,
    shared   INTEGER NOT NULL, -- one of three or more overlays
    shelf    TEXT NOT NULL,
    rank     INTEGER NOT NULL,
    severity TEXT,
    owner    TEXT COLLATE NOCASE,
    system   TEXT COLLATE NOCASE,
    PRIMARY KEY (finding, scope)
) STRICT, WITHOUT ROWID;
CREATE INDEX backlog_by_rank ON backlog (scope, shelf, rank, finding, severity, owner, system);
CREATE INDEX backlog_shared ON backlog (scope) WHERE shared;

-- Two indexes, so that hidden text cannot even slow an outsider's search. A rowid is a revision's seq.
CREATE VIRTUAL TABLE search_public USING fts5 (words, content = '', columnsize = 0, tokenize = 'ascii');
CREATE VIRTUAL TABLE search_scoped USING fts5 (words, content = '', columnsize = 0, tokenize = 'ascii');
INSERT INTO search_public (search_public, rank) VALUES ('secure-delete', 1), ('automerge', 8);
INSERT INTO search_scoped (search_scoped, rank) VALUES ('secure-delete', 1), ('automerge', 8);
