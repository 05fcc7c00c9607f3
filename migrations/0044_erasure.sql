-- A command erases a session by writing its tombstone. `purge_erased` then removes its rows.
create table tombstones (
    project_id uuid not null,
    session_id uuid not null,
    erased_by json not null,
    erased_at timestamptz not null,
    primary key (project_id, session_id)
);
create index tombstones_by_age on tombstones (project_id, erased_at) where erased_at is not null;
create index tombstones_by_retention on tombstones (erased_at) where erased_by ->> 'id' = 'retention' and erased_by ->> 'kind' = 'system';

-- What erased delegations had spent. It stays in their area's ledger.
create table erased_spend (
    project_id uuid not null,
    area text collate "C" not null,
    micros numeric not null,
    primary key (project_id, area)
);

create index deliveries_by_session on webhook_deliveries (session_id) where session_id is not null;

-- The setting alone admits nobody: the functions' role is not the table's owner, except within `purge_erased`.
create or replace function refuse_to_change_events() returns trigger language plpgsql as $$
begin
    if tg_op = 'DELETE' and current_setting('baton.purging', true) = 'on'
       and pg_has_role((select relowner from pg_catalog.pg_class where oid = tg_relid), 'usage') then
        return null;
    end if;
    raise exception 'events are never changed or deleted' using errcode = 'restrict_violation';
end $$;

-- Removes about `most` rows of those of these sessions that have ended and have a tombstone. Says whether
-- nothing of any of them is left. A session's own row goes last, so a purge that is cut short is found again.
create function purge_erased(project uuid, wanted uuid[], most integer) returns boolean
language plpgsql security definer as $$
declare
    -- How a message to this project's engine begins. What follows the type is anybody's text.
    heading constant text := '^\{"v":1,"messageId":"[^"]*","projectId":"' || project || '","sessionId":';
    ids uuid[];
    pattern text;
    letters uuid[];
    name text;
    removed bigint;
begin
    perform prepare_transaction(2000);
    ids := array(
        select id from sessions it
        where id = any (wanted) and project_id = project and erased and status in ('closed', 'closed_abnormally')
          and exists (select from tombstones where (project_id, session_id) = (project, it.id))
          -- Its reservation must first go back to its area.
          and not exists (select from delegations where session_id = it.id and status is not distinct from 'pending')
        order by id
    );
    if ids = '{}' then
        return not exists (select from sessions where id = any (wanted) and project_id = project);
    end if;
    perform from sessions where id = any (ids) order by id for update;
    pattern := array_to_string(ids, '|');

    -- A receipt stays, so that its command does not run again.
    with emptied as (
        update receipts set session_id = null, knows_session = true, fingerprint = '', pending = false, status = 410,
            body = '{"statusCode":410,"reason":"erased","message":"The answer to this command was erased, with the session that it was about."}'
        where ctid = any (array(
            select ctid from receipts where session_id is not null and session_id = any (ids) and project_id = project
            union all
            select ctid from receipts it
            where not knows_session and session_id is null and project_id = project and (
                body::text ~ ('"(sessionId|id)":"(' || pattern || ')"') or (
                    select session_id from handoffs where id = substring(it.body::text from '"handoffId":"([0-9a-f-]{36})"')::uuid
                ) = any (ids)
            )
            limit most
        ))
        returning command_id, sender
    ), replies as (
        delete from outbox
        where queue = 'engine' and left(message_group, 36) = project::text
          and command_id = any (array(select command_id from emptied where sender = 'engine')) and body ~ (heading || '[^,]*,"type":"reply"')
    )
    select count(*) into removed from emptied;
    most := most - removed;

    with gone as (delete from delegations where session_id = any (ids) returning area, spent_micros)
    insert into erased_spend as it select project, area, sum(spent_micros) from gone group by area
    on conflict (project_id, area) do update set micros = it.micros + excluded.micros;
    delete from journals where run_id = any (array(select id from runs where session_id = any (ids)));
    foreach name in array '{documents,approvals,messages,runs,handoffs}'::text[] loop
        execute format('delete from %1$I where ctid = any (array(select ctid from %1$I where session_id = any ($1) limit $2))', name)
            using ids, most;
        get diagnostics removed = row_count;
        most := most - removed;
    end loop;

    perform set_config('baton.purging', 'on', true);
    with gone as (
        delete from events where ctid = any (array(select ctid from events where session_id = any (ids) limit most))
        returning session_id, id, type
    ), rules as (
        update business_rules set title = '(erased)'
        where project_id = project and id = any (array(select id from gone where type = 'artifact.business_rule'))
    ), artifacts as (
        delete from session_artifacts it using gone
        where gone.type like 'artifact.%' and (it.project_id, it.name, it.session_id) = (project, substr(gone.type, 10), gone.session_id)
    )
    select count(*) into removed from gone;
    perform set_config('baton.purging', 'off', true);
    if removed = most then
        return false;
    end if;

    -- With the letters that correct them, or that they correct.
    letters := array(
        with recursive found (id, corrects) as (
            select id, corrects
            from (select * from dead_letters where project_id = project union all select * from dead_letters where project_id is null) it
            where (
                session_id = any (ids)
                -- One that the first release parked, or that could not be read.
                or session_id is null and encode(body, 'escape') ~* ('"sessionId"\s*:\s*"(' || pattern || ')')
                   and (project_id is not null or encode(body, 'escape') !~* ('"projectId"\s*:\s*"(?!' || project || ')'))
                or session_key is not null and exists (
                    select from sessions where id = any (ids) and key = it.session_key and it.first_sent_at <= coalesce(closed_at, sent_at)
                )
            )
            union
            select other.id, other.corrects from found, dead_letters other where other.corrects = found.id or other.id = found.corrects
        )
        select id from found
    );
    if letters <> '{}' then
        delete from dead_letter_actions where letter_id = any (letters);
        delete from dead_letters where id = any (letters);
        delete from outbox where letter_id = any (letters);
    end if;
    -- The engine still hears that a session has closed, which is told with no text.
    delete from outbox
    where queue = 'engine' and left(message_group, 36) = project::text
      and body ~ (heading || '"(' || pattern || ')","type":"(?!session\.closed")');
    perform pg_advisory_xact_lock(hashtextextended('webhooks:' || project, 0));
    with gone as (delete from webhook_deliveries where session_id = any (ids) returning webhook_id, status)
    update webhooks set room = greatest(room, 1)
    where project_id = project and id = any (array(select webhook_id from gone where status = 'pending'));
    delete from area_proposals where project_id = project and session_id = any (ids);
    delete from offer_requests where project_id = project and session_id = any (ids);
    delete from presences where session_id = any (ids);
    delete from sessions where id = any (ids);
    return not exists (select from sessions where id = any (wanted) and project_id = project);
end $$;

-- Removes some of the dead letters that were dealt with before `letters_before`, and of the tombstones that
-- retention left before `tombstones_before`. Says whether there were any.
create function forget_finished(letters_before timestamptz, tombstones_before timestamptz) returns boolean
language plpgsql security definer as $$
declare
    letters uuid[] := array(
        select id from dead_letters it
        where status in ('replayed', 'corrected', 'discarded') and first_sent_at < letters_before
          and not exists (select from dead_letter_actions where letter_id = it.id and created_at >= letters_before)
          and not exists (select from dead_letters where corrects = it.id)
        limit 1000 for update skip locked
    );
begin
    delete from dead_letter_actions where letter_id = any (letters);
    delete from dead_letters where id = any (letters);
    delete from tombstones where ctid = any (array(
        select ctid from tombstones it
        where erased_by ->> 'id' = 'retention' and erased_by ->> 'kind' = 'system' and erased_at < tombstones_before
          and not exists (select from sessions where id = it.session_id)
        limit 10000
    ));
    return found or letters <> '{}';
end $$;

-- A caller's temporary table must not stand in for one of Baton's.
do $$
declare
    signature text;
begin
    foreach signature in array array['purge_erased(uuid, uuid[], integer)', 'forget_finished(timestamptz, timestamptz)'] loop
        execute format('alter function %s set search_path = %I, pg_temp', signature, current_schema());
        execute format('revoke execute on function %s from public', signature);
    end loop;
end $$;
