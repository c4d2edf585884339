-- One row for each event that a transactional handler has committed.
create table settleq.processed (
  queue text collate "C",
  consumer text collate "C",
  event_id text collate "C",
  expires_at timestamptz not null,
  -- What the handler returned, as JSON, if its consumer emits.
  result text,
  primary key (queue, consumer, event_id)
);

create index processed_by_expiry on settleq.processed (expires_at);
