-- The Worker runs this by itself on first use, so every statement can be repeated. A blank line ends each one.
-- Times are milliseconds since the epoch.
create table if not exists settleq_dead_letters (
  id integer primary key autoincrement,
  received_at integer not null default (cast(round(unixepoch('subsec') * 1000) as integer)),
  status text not null default 'dead',
  queue text not null,
  message_id text not null,
  topic text not null,
  event_id text,
  reason text not null,
  fingerprint text not null,
  body_hash text not null,
  attempts integer,
  local integer not null default 0,
  key text,
  consumer text,
  trace_id text,
  resolved_at integer,
  edited_hash text,
  error text not null,
  body_encoding text not null,
  content_type text not null,
  error_detail text,
  attributes text,
  body text not null,
  edited_body text,
  -- With queue first, the planner would read all of a queue through this index to find a few ids.
  unique (message_id, queue)
);

-- D1 bills each index entry as a row written, so there are fewer indexes than in Postgres.
create index if not exists settleq_dead_letters_by_time on settleq_dead_letters (status, received_at);

create index if not exists settleq_dead_letters_by_group on settleq_dead_letters (status, fingerprint, received_at);

create index if not exists settleq_dead_letters_by_event on settleq_dead_letters (event_id, status, received_at);

create index if not exists settleq_dead_letters_by_body on settleq_dead_letters (body_hash, status, received_at);

create index if not exists settleq_dead_letters_by_edit on settleq_dead_letters (edited_hash, status, received_at)
  where edited_hash is not null;

-- Who is replaying or discarding a letter. A claim is void once its letter has another status.
create table if not exists settleq_dead_letter_claims (
  id integer primary key,
  status text not null,
  token text not null,
  expires_at integer not null
);

-- Counts for each minute. D1 also bills rows read, and an open dashboard would otherwise read every letter again and again.
create table if not exists settleq_dead_letter_tallies (
  status text not null,
  received_at integer not null,
  fingerprint text not null,
  queue text not null,
  topic text not null,
  reason text not null,
  letters integer not null,
  primary key (status, received_at, fingerprint, queue, topic, reason)
) without rowid;

create trigger if not exists settleq_tally_insert after insert on settleq_dead_letters
BEGIN
  insert into settleq_dead_letter_tallies
    values (new.status, new.received_at / 60000 * 60000, new.fingerprint, new.queue, new.topic, new.reason, 1)
    on conflict do update set letters = letters + 1;
END;

create trigger if not exists settleq_tally_update
  after update of status, received_at, fingerprint, queue, topic, reason on settleq_dead_letters
BEGIN
  insert into settleq_dead_letter_tallies
    values (new.status, new.received_at / 60000 * 60000, new.fingerprint, new.queue, new.topic, new.reason, 1),
      (old.status, old.received_at / 60000 * 60000, old.fingerprint, old.queue, old.topic, old.reason, -1)
    on conflict do update set letters = letters + excluded.letters;
END;

create trigger if not exists settleq_tally_delete after delete on settleq_dead_letters
BEGIN
  update settleq_dead_letter_tallies set letters = letters - 1
    where (status, received_at, fingerprint, queue, topic, reason)
      = (old.status, old.received_at / 60000 * 60000, old.fingerprint, old.queue, old.topic, old.reason);
END;

create trigger if not exists settleq_tally_empty after update on settleq_dead_letter_tallies when new.letters = 0
BEGIN
  delete from settleq_dead_letter_tallies
    where (status, received_at, fingerprint, queue, topic, reason)
      = (new.status, new.received_at, new.fingerprint, new.queue, new.topic, new.reason);
END;
