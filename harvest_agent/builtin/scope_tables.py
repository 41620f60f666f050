"""The tables in which the scope's rules keep what they have learnt. Each is empty until its rule is used."""

SCHEMA = """
CREATE TABLE marks (name TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE parked (until TEXT, url TEXT, hops TEXT, via TEXT, seed INTEGER);
CREATE INDEX parked_until ON parked (until);
CREATE TABLE outside (url TEXT PRIMARY KEY, distance INTEGER NOT NULL, links BLOB);
CREATE TABLE misplaced (url TEXT PRIMARY KEY, requisites BLOB NOT NULL);
CREATE TABLE left_out (
    rule TEXT, place TEXT, urls INTEGER NOT NULL, example TEXT NOT NULL, PRIMARY KEY (rule, place)
) WITHOUT ROWID;
CREATE INDEX left_out_most ON left_out (urls) WHERE place != '';
CREATE TABLE dated_pages (
    url TEXT PRIMARY KEY, host TEXT, family TEXT, via_family TEXT, day INTEGER, margin INTEGER,
    gist INTEGER, credible INTEGER, judged INTEGER, waiting INTEGER
);
CREATE INDEX dated_unjudged ON dated_pages (host) WHERE NOT judged;
CREATE INDEX dated_waiting ON dated_pages (family, day) WHERE waiting;
CREATE TABLE dated_gists (gist INTEGER PRIMARY KEY, first INTEGER, last INTEGER, pages INTEGER);
CREATE TABLE dated_content (family TEXT, day INTEGER, PRIMARY KEY (family, day)) WITHOUT ROWID;
"""
