-- no-transaction
create index concurrently stories_by_birth on stories (project_id, born) where born is not null;
