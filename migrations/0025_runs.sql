-- Whoever writes a row of these four tables holds its session's row lock.
create table runs (
    id uuid primary key,
    project_id uuid not null,
    session_id uuid not null,
    agent text collate "C" not null,
    cause text not null constraint run_cause_is_known check (cause in ('message', 'handoff', 'returned', 'delegation', 'start')),
    handoff_id uuid,
    delegation_id uuid,
    lead_id uuid,
    message_id uuid,
    traceparent text,
    status text collate "C" not null constraint run_status_is_known
        check (status = any ('{ready,leased,waiting,finished,failed,cancelled}')),
    ready_at timestamptz,
    attempt integer not null,
    continues boolean not null,
    has_news boolean not null,
    members integer not null,
    lease text,
    worker text,
    version text,
    -- The size and digest of a document.
    checkpoint json,
    -- Which claims can take it: any, or only those of the version that wrote its checkpoint.
    pin text collate "C" not null
        generated always as (case when checkpoint is null then '' else '=' || coalesce(version, '') end) stored,
    journal_bytes bigint not null,
    error text,
    -- Its failure needs nobody any more. The sweep sets it, and no rule reads it.
    is_past boolean not null default false,
    output json,
    created_at timestamptz not null,
    updated_at timestamptz not null,
    born xid8 default pg_current_xact_id(),
    constraint only_a_leased_run_has_a_lease check ((status = 'leased') = (lease is not null)),
    constraint only_a_run_to_take_has_a_time check ((status in ('ready', 'leased')) = (ready_at is not null))
);
create index runs_to_take on runs (project_id, agent, pin, ready_at) where ready_at is not null;
create index live_runs on runs (session_id) where status in ('ready', 'leased', 'waiting');
create index failed_runs on runs (project_id, agent, id) where (status = 'failed' and not is_past) is true;
create index failed_checkpoints on runs (updated_at) where status = 'failed' and checkpoint is not null;
create index runs_by_session on runs (session_id, id) where session_id is not null;
create index runs_by_status on runs (project_id, status, agent, id) where project_id is not null;

create table journals (
    run_id uuid primary key,
    project_id uuid not null,
    session_id uuid not null,
    effects json not null
);

create table messages (
    id uuid primary key,
    project_id uuid not null,
    session_id uuid not null,
    seq bigint not null,
    traceparent text,
    status text collate "C" not null constraint message_status_is_known
        check (status = any ('{queued,running,awaiting_person,answered,failed,cancelled}')),
    agent text,
    output json,
    error text,
    created_at timestamptz not null,
    updated_at timestamptz not null,
    born xid8 default pg_current_xact_id()
);
create index messages_by_session on messages (session_id, seq) where session_id is not null;
create index open_messages on messages (session_id) where status in ('queued', 'running', 'awaiting_person');

-- JSON that no rule reads, as it was sent: a message's content, a run's checkpoint, and under the
-- nil `owner` the session's state.
create table documents (
    session_id uuid not null,
    owner uuid not null,
    body text not null,
    primary key (session_id, owner)
);

create table tokens (
    id uuid not null,
    project_id uuid not null references projects,
    name text not null,
    kind text not null constraint token_kind_is_known check (kind in ('engine', 'worker')),
    agents text[] not null,
    hash text collate "C" not null unique,
    created_by text not null,
    created_at timestamptz not null,
    expires_at timestamptz,
    revoked_at timestamptz,
    born xid8 default pg_current_xact_id(),
    primary key (project_id, id)
);
