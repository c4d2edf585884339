-- Identifiers use the "C" collation: they are only compared for equality, and it keeps the indexes cheap to write.
create table settleq.dead_letters (
  id bigint generated always as identity primary key,
  -- Whole milliseconds, so that a time survives JSON and can serve in a cursor.
  received_at timestamptz(3) not null default date_trunc('milliseconds', clock_timestamp()),
  status text collate "C" not null default 'dead',
  queue text collate "C" not null,
  message_id text collate "C" not null,
  topic text collate "C" not null,
  event_id text collate "C",
  reason text collate "C" not null,
  fingerprint text collate "C" not null,
  body_hash text collate "C" not null,
  attempts integer,
  -- Whether it came from a queue in this database, and not from a broker's queue of the same name.
  local boolean not null default false,
  key text,
  consumer text,
  trace_id text,
  error text not null,
  body_encoding text not null,
  content_type text not null,
  body text not null,
  error_detail json,
  attributes json,
  resolved_at timestamptz(3),
  edited_body text,
  edited_hash text collate "C",
  unique (queue, message_id)
) with (
  -- Counts read only an index, which is fast as long as vacuum keeps up with the table.
  autovacuum_vacuum_insert_scale_factor = 0.02,
  autovacuum_vacuum_scale_factor = 0.02,
  autovacuum_analyze_scale_factor = 0.02
);

-- One for each filter, in the order of a page.
create index dead_letters_by_time on settleq.dead_letters (status, received_at, id);
create index dead_letters_by_queue on settleq.dead_letters (status, queue, received_at, id);
create index dead_letters_by_topic on settleq.dead_letters (status, topic, received_at, id);
create index dead_letters_by_reason on settleq.dead_letters (status, reason, received_at, id);
create index dead_letters_by_group on settleq.dead_letters (status, fingerprint, received_at, id)
  include (queue, topic, reason);
create index dead_letters_by_event on settleq.dead_letters (event_id) where event_id is not null;
create index dead_letters_by_body on settleq.dead_letters (body_hash, id);
create index dead_letters_by_edit on settleq.dead_letters (edited_hash) where edited_hash is not null;

-- Who is replaying or discarding a letter. In the letter's own row, a claim would write each of its indexes again.
create table settleq.dead_letter_claims (
  id bigint primary key,
  -- A claim is void once its letter has another status.
  status text collate "C" not null,
  token text not null,
  expires_at timestamptz not null
);
