-- The same on Postgres and on D1.
create table if not exists activity (
  event_id text primary key,
  project_id text not null,
  topic text not null,
  summary text,
  recorded_at text not null
);

create index if not exists activity_by_project on activity (project_id, recorded_at);
