-- The queue. A row holds messages that were sent together. One with a key, a unique id or a past has a row to itself.
create table settleq.messages (
  id bigint generated always as identity primary key,
  due_at timestamptz not null,
  -- With origin, a message's id: the row that it was sent in, and its place there. A null origin is this row.
  origin bigint,
  place smallint not null default 0,
  size smallint not null default 1,
  -- How many of its first messages have been claimed into other rows.
  taken smallint not null default 0,
  attempt integer not null default 1,
  expiries integer not null default 0,
  crashes integer not null default 0,
  lease bigint,
  leased_until timestamptz,
  -- One bit for each message of a leased row: not yet settled; start recorded.
  pending bit varying,
  started bit varying,
  -- Out of sight of claims, until what is ahead of it in its key has gone.
  parked boolean not null default false,
  -- First in its key until it goes, even if an earlier send commits late.
  has_turn boolean not null default false,
  queue text collate "C" not null,
  key text collate "C",
  unique_id text collate "C",
  -- Entries joined by U+001E. Each is a body as plain text, or U+001F and JSON: { text | bytes, attributes, key }.
  bodies text not null
) with (
  autovacuum_vacuum_scale_factor = 0.01,
  autovacuum_vacuum_threshold = 2000,
  autovacuum_vacuum_cost_delay = 1,
  -- Truncating takes a lock that would stall every consumer.
  vacuum_truncate = false,
  toast.vacuum_truncate = false
);

create index messages_ready on settleq.messages (queue, due_at, id) where lease is null and not parked;
create index messages_leased on settleq.messages (queue, leased_until) where lease is not null;
create index messages_by_key on settleq.messages (queue, key, has_turn desc, id) where key is not null;
create unique index messages_unique on settleq.messages (queue, unique_id) where unique_id is not null;

do $$ begin
  -- Elsewhere one letter in an error's message could keep a dead letter from ever being stored.
  if getdatabaseencoding() <> 'UTF8' then
    raise feature_not_supported using message = format('the database has the encoding %s, and settleq needs UTF8. '
      'Make one with: create database <name> encoding UTF8 template template0', getdatabaseencoding());
  end if;
  -- Dead letters are told apart by message id, so a queue that is made anew must not count from 1 again.
  perform setval('settleq.messages_id_seq', (extract(epoch from now()) * 1000000)::bigint);
  begin
    alter table settleq.messages alter bodies set compression lz4;
  exception when feature_not_supported then
    -- The other method costs more than all the rest of a send.
    alter table settleq.messages alter bodies set storage external;
  end;
end $$;

-- Queues on which a consumer has lately run out of work. Commits that notify take turns, so others do not notify.
create table settleq.idle_queues (queue text collate "C" primary key, until timestamptz not null);

create function settleq.ms(at timestamptz) returns double precision language sql stable
return date_part('epoch', at) * 1000;

create function settleq.after(ms double precision) returns timestamptz language sql
return clock_timestamp() + ms * interval '1 millisecond';

-- A time as consumers are told it: by this server's clock, and from now.
create function settleq.due(at timestamptz) returns json language sql
return case when at is not null then
  json_build_object('at', settleq.ms(at), 'inMs', settleq.ms(at) - settleq.ms(clock_timestamp())) end;

create function settleq.wake(_queue text, _due_at timestamptz) returns void language plpgsql as $$
begin
  if exists (select from settleq.idle_queues where queue = _queue and until > clock_timestamp()) then
    perform pg_notify('settleq', json_build_array(_queue, settleq.due(_due_at))::text);
  end if;
end $$;

-- Held to the end of a claim or a settlement that moves a key on. Senders never take it, so none can hold up a consumer.
create function settleq.lock_keys(_queue text) returns void language plpgsql as $$
begin
  if current_setting('transaction_isolation') <> 'read committed' then
    raise invalid_transaction_state using message = 'settleq: keys can be moved on only at read committed';
  end if;
  perform pg_advisory_xact_lock(x'73657471'::integer, hashtext(_queue));
end $$;

-- _rows is a JSON list of [size, delay in ms, key, unique id, parked], and _bodies is theirs, joined by U+001D.
-- Returns the places in that list, from 0, of the rows that were duplicates.
create function settleq.enqueue(_queue text, _rows jsonb, _bodies text) returns integer[] language plpgsql as $$
declare
  duplicates integer[];
  first_due timestamptz;
begin
  with sent as materialized (
    select nextval('settleq.messages_id_seq') as id, settleq.after((r->1)::float8) as due_at, (r->0)::smallint as size,
      r->>2 as key, r->>3 as unique_id, (r->4)::boolean as parked, bodies, n
    from rows from (jsonb_array_elements(_rows), string_to_table(_bodies, E'\x1d')) with ordinality as t (r, bodies, n)
  ), stored as (
    insert into settleq.messages (id, due_at, size, parked, queue, key, unique_id, bodies) overriding system value
    -- In one order everywhere, so that two senders of the same unique events cannot deadlock.
    select id, due_at, size, parked, _queue, key, unique_id, bodies from sent order by unique_id, id
    on conflict (queue, unique_id) where unique_id is not null do nothing
    returning id
  )
  select array_agg(n - 1) filter (where id not in (select id from stored)), min(due_at) into duplicates, first_due
  from sent;
  perform settleq.wake(_queue, first_due);
  return duplicates;
end $$;

-- The form in which a key or an event id is indexed. It must match indexableId in the library, which counts UTF-16 units.
create function settleq.indexable(id text) returns text language plpgsql immutable strict as $$
declare
  head text := '';
  units integer := 0;
  letter text;
begin
  if octet_length(id) <= 256 then return id; end if;
  foreach letter in array string_to_array(left(id, 257), null) loop
    units := units + case when ascii(letter) > 65535 then 2 else 1 end;
    if units <= 222 then head := head || letter;
    elsif units = 223 and ascii(letter) > 65535 then head := head || chr(65533);
    end if;
  end loop;
  if units <= 256 then return id; end if;
  return head || chr(8230) || '#' || left(encode(sha256(convert_to(to_json(id)::text, 'UTF8')), 'hex'), 32);
end $$;

-- Sends an event with the caller's transaction. Returns its event_id, or null if `unique` found it already waiting.
create function settleq.send(queue text, topic text, payload jsonb default null, options jsonb default null)
returns text language plpgsql as $$
declare
  flaw text;
  event jsonb;
  delay_ms double precision;
begin
  options := coalesce(options, '{}');
  if jsonb_typeof(options) <> 'object' then
    raise invalid_parameter_value using message = 'settleq.send: options must be a JSON object';
  end if;
  options := (select coalesce(jsonb_object_agg(key, value), '{}') from jsonb_each(options) where value <> 'null');
  select format('the option %s is unknown, empty or of the wrong type', key) into flaw from jsonb_each(options)
  where value = '""' or key || ' ' || jsonb_typeof(value) not in ('event_id string', 'key string', 'occurred_at string',
    'meta object', 'unique boolean', 'delay string', 'delay number');
  if flaw is null then
    delay_ms := case jsonb_typeof(options->'delay')
      when 'string' then date_part('epoch', (options->>'delay')::interval) * 1000
      else coalesce((options->'delay')::float8, 0) end;
  end if;
  event := jsonb_build_object('event_id', gen_random_uuid(), 'topic', topic, 'payload', payload,
    'occurred_at', to_char(clock_timestamp() at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'))
    || (options - 'delay' - 'unique');
  flaw := coalesce(flaw, case
    when coalesce(length(queue), 0) not between 1 and 200 then 'queue must have 1 to 200 characters'
    when coalesce(topic, '') = '' then 'topic must not be empty'
    when delay_ms < 0 then 'delay must not be negative'
    when delay_ms > date_part('epoch', interval '1000 years') * 1000 then 'delay must not be over 1,000 years'
    when octet_length(event::text) > 16000000 then 'the event is over the limit of 16,000,000 bytes' end);
  if flaw is not null then raise invalid_parameter_value using message = 'settleq.send: ' || flaw; end if;

  return case when settleq.enqueue(queue, jsonb_build_array(jsonb_build_array(1, delay_ms,
    settleq.indexable(options->>'key'),
    case when (options->'unique')::boolean then settleq.indexable(event->>'event_id') end,
    false)), event::text) is null then event->>'event_id' end;
end $$;

-- Gives messages of a leased row, which the caller has taken out of it, rows of their own.
-- _back is a list of { at, delay, why }. With no delay a message has its old place in the queue again.
create function settleq.put_back(held settleq.messages, _back jsonb) returns timestamptz language plpgsql as $$
declare
  entries text[] := string_to_array(held.bodies, E'\x1e');
  first_due timestamptz;
begin
  with back as (
    insert into settleq.messages (due_at, origin, place, attempt, expiries, crashes, has_turn, queue, key, unique_id, bodies)
    select case when why = 'retry' or delay > 0 then settleq.after(delay) else held.due_at end,
      coalesce(held.origin, held.id), held.place + at, held.attempt + (why = 'retry')::integer,
      case why when 'retry' then 0 when 'expiry' then held.expiries + 1 else held.expiries end,
      case why when 'retry' then 0 when 'expiry' then held.crashes + coalesce(get_bit(held.started, at), 0)
        else held.crashes end,
      held.has_turn, held.queue, held.key, held.unique_id, entries[at + 1]
    from jsonb_to_recordset(_back) as b (at integer, delay float8, why text)
    where get_bit(held.pending, at) = 1 order by at
    returning due_at
  )
  select min(due_at) into first_due from back;
  return first_due;
end $$;

-- The functions below forbid scans: a queue's statistics are always stale, and a plan made while it was empty would stay.
-- They compare leases with `is not distinct from` for the same reason: `=` would let the plan read all of messages_leased.

-- Puts back what expired leases held. Returns when the next lease ends, if that is before the next call is due.
create function settleq.recover(_queue text) returns timestamptz language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
  held settleq.messages;
  first_due timestamptz;
  moment timestamptz := clock_timestamp();
begin
  for held in select * from settleq.messages where queue = _queue and lease is not null and leased_until <= moment
    for update skip locked
  loop
    delete from settleq.messages where id = held.id;
    first_due := least(first_due, settleq.put_back(held,
      (select jsonb_agg(jsonb_build_object('at', at, 'why', 'expiry')) from generate_series(0, held.size - 1) at)));
  end loop;
  if first_due is not null then perform settleq.wake(_queue, first_due); end if;
  return (select leased_until from settleq.messages where queue = _queue and lease is not null
    and leased_until > moment and leased_until < moment + interval '1.5 seconds' order by leased_until limit 1);
end $$;

-- Leases up to _max messages that are due at or after _since, which lets a caller skip the index entries of rows long gone.
-- A null _since also recovers expired leases. A null _lease_ms never ends. The last row has only a report.
create function settleq.claim(_queue text, _max integer, _max_bytes integer, _lease_ms float8, _since float8)
returns table (id bigint, origin bigint, place smallint, attempt integer, expiries integer, crashes integer, key text,
  bodies text, report json)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_column
declare
  moment timestamptz := clock_timestamp();
  ready refcursor;
  next record;
  token bigint;
  lease_end timestamptz := coalesce(settleq.after(_lease_ms), 'infinity');
  room integer := _max;
  bytes integer := 0;
  fit integer;
  chosen tid[] := '{}';
  blocked tid[] := '{}';
  last_key text;
  first_of_key bigint;
  drained boolean := false;
  reached timestamptz;
  left_behind timestamptz;
  next_due timestamptz;
  next_expiry timestamptz;
  idle_until timestamptz;
begin
  if _since is null then next_expiry := settleq.recover(_queue); end if;
  -- FETCH locks one row at a time, where a FOR loop would read ahead and lock rows that it does not take.
  open ready for
    select ctid as tid, id, due_at, size, taken, key, has_turn, octet_length(bodies) as bytes from settleq.messages
    where queue = _queue and lease is null and not parked
      and due_at between coalesce(to_timestamp(_since / 1000), '-infinity') and moment
    order by due_at, id for update skip locked;

  while room > 0 and cardinality(blocked) < 2000 loop
    fetch ready into next;
    drained := not found;
    exit when drained;
    reached := next.due_at;

    if next.key is not null and not next.has_turn then
      if last_key is null then perform settleq.lock_keys(_queue); end if;
      if next.key is distinct from last_key then
        last_key := next.key;
        select id into first_of_key from settleq.messages
        where queue = _queue and key = next.key order by has_turn desc, id limit 1;
      end if;
      if next.id <> first_of_key then
        blocked := blocked || next.tid;
        continue;
      end if;
    end if;

    fit := least(next.size - next.taken, room,
      greatest((_max_bytes - bytes)::bigint * next.size / next.bytes, (room = _max)::integer));
    if fit < next.size - next.taken then left_behind := next.due_at; end if;
    exit when fit = 0;
    token := coalesce(token, nextval('settleq.messages_id_seq'));
    room := room - fit;
    bytes := bytes + next.bytes::bigint * fit / next.size;
    if fit = next.size then
      chosen := chosen || next.tid;
      continue;
    end if;

    insert into settleq.messages (due_at, origin, place, size, queue, bodies)
    select due_at, id, taken, fit, queue,
      array_to_string((string_to_array(bodies, E'\x1e'))[taken + 1 : taken + fit], E'\x1e')
    from settleq.messages where ctid = next.tid
    returning chosen || ctid into chosen;
    if left_behind is null then delete from settleq.messages where ctid = next.tid;
    else update settleq.messages set taken = taken + fit where ctid = next.tid; exit;
    end if;
  end loop;
  close ready;

  if cardinality(blocked) > 0 then update settleq.messages set parked = true where ctid = any (blocked); end if;
  if cardinality(chosen) > 0 then
    return query
      with leased as (
        update settleq.messages
        set lease = token, leased_until = lease_end, pending = repeat('1', size)::varbit, has_turn = key is not null
        where ctid = any (chosen) returning *
      )
      select id, origin, place, attempt, expiries, crashes, key, bodies, null::json from leased
      order by due_at, coalesce(origin, id), place;
  end if;

  -- Another consumer may have skipped the row that we had locked, and gone to sleep.
  if left_behind is not null then perform settleq.wake(_queue, left_behind); end if;
  if drained then
    select due_at into next_due from settleq.messages
    where queue = _queue and lease is null and not parked and due_at > moment order by due_at limit 1;
    select until into idle_until from settleq.idle_queues where queue = _queue;
    if idle_until is null or idle_until < moment + interval '3 seconds' then
      insert into settleq.idle_queues values (_queue, moment + interval '6 seconds')
      on conflict (queue) do update set until = excluded.until;
    end if;
  end if;
  -- This transaction stays open until its answer is read. A client that froze or vanished must not keep our locks.
  if bytes > 16000 and _lease_ms is not null then
    perform set_config('tcp_user_timeout', least(_lease_ms, 2e9)::integer::text, true);
  end if;

  report := json_build_object('lease', token::text, 'now', settleq.ms(moment), 'drained', drained,
    'reached', settleq.ms(reached), 'nextDue', settleq.due(next_due), 'nextExpiry', settleq.due(next_expiry),
    'wasIdle', idle_until > moment, 'took', settleq.ms(clock_timestamp()) - settleq.ms(moment));
  return next;
end $$;

-- Removes the rows _ids whole, and from each of _parts, a list of { id, lease, mask, back }, the messages in its mask.
-- Doing so again changes nothing. Reports what was not the caller's, and the earliest time that something is now due.
create function settleq.settle(_queue text, _ids bigint[], _leases bigint[], _parts jsonb) returns json language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
  part record;
  held settleq.messages;
  lost jsonb := '{}';
  freed_keys text[];
  first_due timestamptz;
begin
  if cardinality(_ids) > 0 then
    with gone as (
      delete from settleq.messages m using unnest(_ids, _leases) as mine (id, lease)
      where m.id = mine.id and m.lease is not distinct from mine.lease returning m.id, m.key
    )
    select array_agg(key) filter (where key is not null), case when count(*) = cardinality(_ids) then '{}' else
      (select jsonb_object_agg(id, true) from unnest(_ids) id where id not in (select id from gone)) end
    into freed_keys, lost from gone;
  end if;

  for part in select * from jsonb_to_recordset(_parts) as p (id bigint, lease bigint, mask varbit, back jsonb) order by id
  loop
    select * into held from settleq.messages where id = part.id for update;
    if held.lease is distinct from part.lease then
      lost := lost || jsonb_build_object(part.id, true);
      continue;
    end if;
    if bit_count(held.pending & ~part.mask) = 0 then delete from settleq.messages where id = part.id;
    else update settleq.messages set pending = pending & ~part.mask where id = part.id;
    end if;
    if part.back is not null then first_due := least(first_due, settleq.put_back(held, part.back)); end if;
  end loop;

  if freed_keys is not null then
    perform settleq.lock_keys(_queue);
    with woken as (
      update settleq.messages set parked = false, has_turn = true
      where id = any (array(
        select (select case when parked then id end from settleq.messages
          where queue = _queue and key = freed order by has_turn desc, id limit 1)
        from unnest(freed_keys) freed))
      returning due_at
    )
    select least(first_due, min(due_at)) into first_due from woken;
  end if;
  if first_due is not null then perform settleq.wake(_queue, first_due); end if;
  return json_build_object('lost', lost, 'firstDue', settleq.due(first_due));
end $$;

-- Returns the rows that are still the caller's. One that is `busy` was locked, and is to be asked for again.
-- It waits only for its first row, while it holds no lock, so it cannot deadlock with a settlement of the same rows.
create function settleq.extend(_ids bigint[], _leases bigint[], _lease_ms float8) returns table (id bigint, busy boolean)
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
  mine record;
begin
  for mine in select * from unnest(_ids, _leases) with ordinality as t (id, lease, n) loop
    id := mine.id;
    busy := mine.n > 1 and not exists (select from settleq.messages m where m.id = mine.id for update skip locked);
    if busy then perform from settleq.messages m where m.id = mine.id;
    else update settleq.messages m set leased_until = settleq.after(_lease_ms)
      where m.id = mine.id and m.lease is not distinct from mine.lease;
    end if;
    if found then return next; end if;
  end loop;
end $$;
