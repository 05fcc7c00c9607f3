-- The two reads that come with most requests. Each has the settings of `prepare_transaction` as its own,
-- so it needs no transaction around it, and takes one round trip. After two seconds of silence its caller tries
-- again on a new connection, so it waits five in all for a migration's lock, as any read does.

create function token_with(wanted text) returns text language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set jit = off
set lock_timeout = '3s' as $$
begin
    return (select to_json(it)::text from tokens it where hash = wanted);
end $$;

-- A message, with the rows that say whether the person `asker` may see it. Each is null if there is none.
create function message_in(owner uuid, asker text, conversation uuid, wanted uuid)
returns table (project text, member text, tombstone text, session text, message text) language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set jit = off
set lock_timeout = '3s' as $$
begin
    return query select
        (select to_json(it)::text from projects it where id = owner),
        (select to_json(it)::text from members it where (project_id, user_id) = (owner, asker)),
        (select to_json(it)::text from tombstones it where (project_id, session_id) = (owner, conversation)),
        (select to_json(it)::text from sessions it where id = conversation and project_id is not distinct from owner),
        (select to_json(it)::text from messages it where id = wanted and session_id is not distinct from conversation);
end $$;
