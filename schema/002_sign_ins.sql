-- How browsers and feed readers are recognised. None of this is in a log. A pass is found by a keyed hash of its secret.

CREATE TABLE passes (
    secret_hash BLOB PRIMARY KEY,
    id          TEXT NOT NULL,
    purpose     TEXT NOT NULL,   -- link, browser or feed
    handle      TEXT NOT NULL,
    key         TEXT,            -- the thumbprint of the key that it dies with
    via         TEXT NOT NULL,
    next        TEXT,            -- where a link leads
    created_at  INTEGER NOT NULL,
    expires_at  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX passes_by_handle ON passes (handle, purpose);
CREATE INDEX passes_by_expiry ON passes (expires_at);

-- A challenge is stored only once it has been answered, so asking for one writes nothing.
CREATE TABLE answered_challenges (hash BLOB PRIMARY KEY, expires_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- `granted` lists the scopes that came from the provider's groups, and so go when the groups do.
CREATE TABLE accounts (
    issuer  TEXT,
    subject TEXT,
    handle  TEXT NOT NULL,
    granted TEXT NOT NULL,
    PRIMARY KEY (issuer, subject),
    UNIQUE (handle, issuer)
) STRICT, WITHOUT ROWID;

CREATE TABLE visits (handle TEXT PRIMARY KEY, seen_at INTEGER NOT NULL, previous_at INTEGER) STRICT, WITHOUT ROWID;
