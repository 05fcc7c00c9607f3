-- Each statement of a function sees what was committed before it began. So one call can take a lock
-- and then read what its last holder wrote, which one plain statement cannot.

-- Says whether the transaction now has the lock. Trying first spares the `perform`, which is a whole query.
create function take_lock(key text, exclusive boolean, wait boolean) returns boolean language plpgsql as $$
declare
    id bigint := hashtextextended(key, 0);
begin
    if (case when exclusive then pg_try_advisory_xact_lock(id) else pg_try_advisory_xact_lock_shared(id) end) then
        return true;
    elsif wait then
        perform case when exclusive then pg_advisory_xact_lock(id) else pg_advisory_xact_lock_shared(id) end;
    end if;
    return wait;
end $$;

-- Takes the projects' locks in the order given, and reads each project. Without `wait`, one may be busy.
create function lock_projects(ids uuid[], exclusive boolean[], wait boolean, lock_timeout_ms integer)
returns table (project uuid, is_busy boolean, stored text) language plpgsql as $$
declare
    busy uuid[] := '{}';
begin
    perform prepare_transaction(lock_timeout_ms);
    for i in 1 .. cardinality(ids) loop
        if not take_lock('project:' || ids[i], exclusive[i], wait) then
            busy := busy || ids[i];
        end if;
    end loop;
    return query
    select wanted, wanted = any (busy), (select to_json(it)::text from projects it where id = wanted)
    from unnest(ids) wanted;
end $$;

-- Takes the locks `keys`. If any is busy, gives only those. Otherwise locks and reads the sessions `ids`, and
-- those of the pending offers and presences of `agents`. Each list has the list of its projects before it.
create function lock_within(keys text[], wait boolean, owners uuid[], ids uuid[], teams uuid[], agents text[])
returns table (busy text, project uuid, stored text) language plpgsql as $$
declare
    held text[] := '{}';
begin
    for i in 1 .. cardinality(keys) loop
        if not take_lock(keys[i], true, wait) then
            held := held || keys[i];
        end if;
    end loop;
    if held <> '{}' then
        return query select unnest(held), null::uuid, null;
        return;
    elsif agents = '{}' then
        return query
        select null, wanted.owner, to_json(session)::text
        from (select distinct unnest(ids) as id, unnest(owners) as owner order by id) wanted,
        lateral (select * from sessions where id = wanted.id for no key update) session;
        return;
    end if;
    return query
    select null, wanted.owner, to_json(session)::text
    from (
        select unnest(owners) as owner, unnest(ids) as id
        union
        select k.team, other.session_id
        from (select unnest(teams), unnest(agents)) k (team, agent), lateral (
            select session_id from handoffs where project_id = k.team and to_agent = k.agent and status = 'offered'
            union all
            select session_id from presences where project_id = k.team and agent = k.agent
        ) other
        order by id
    ) wanted, lateral (select * from sessions where id = wanted.id for no key update) session;
end $$;
