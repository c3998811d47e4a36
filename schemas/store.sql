-- What a store keeps, at the current format version. Everything else in the file is derived
-- from these tables by queries/ and can be dropped and built again.
-- A change here needs a migration: see migrations/.

create table _meta (
    key varchar not null,   -- format_version, or derived_from: a digest of queries/
    value varchar not null
);

-- The event log. Append-only, except that a later reading of a run is merged into it.
-- (run_id, event_id) is the key; ingest enforces it, because an index
-- would cost more time and space than the rest of the table.
create table _log (
    run_id varchar not null,
    event_id varchar not null,
    parent_event_id varchar,
    event_type varchar not null,
    timestamp timestamptz,
    seq double,
    payload json not null using compression zstd,
    metadata json not null using compression zstd,
    extra json,             -- top-level fields outside the envelope
    source varchar not null,
    line bigint not null
);

-- What users say about runs from outside a trace. Append-only; the higher note_id wins.
create table _notes (
    note_id bigint not null,
    kind varchar not null,  -- grade, label, task, price, or copy: another file holds the run too
    source varchar not null,
    run_id varchar,
    subject varchar,        -- a grade's trace file (a path, or a bare name), a task or a model
    body json not null
);

-- Input that was not stored. Reading a file again replaces its rows.
create table _rejects (
    source varchar not null,
    line bigint,
    reason varchar not null,
    raw varchar,
    run_id varchar          -- if the line was read far enough to tell
);

-- Files that hold no runs. Reading a file again replaces its rows.
create table _skipped (
    source varchar not null,
    reason varchar not null,
    whole boolean not null
);

-- Files read to their end, so that an unchanged one is not read again.
create table _files (
    source varchar not null,
    fingerprint varchar not null,
    events bigint not null,
    run_ids varchar[],
    neighbours json,        -- the stamps of the other files that its reading depends on
    home varchar            -- what was read in its place, if it is only a part
);
