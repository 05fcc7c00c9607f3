//! Reading rows by their keys, any number in one round trip.

use std::collections::BTreeMap;

use baton_domain::{
    self as domain, Destination, Label, Likeness, ProjectId, Read, SessionId, State, parse_stored,
};
use sqlx::{PgConnection, Postgres, QueryBuilder, Row};
use uuid::Uuid;

use super::{
    Usual,
    column::{Columns, Stored},
};
use crate::Failure;

pub type States = BTreeMap<ProjectId, State>;

/// A way to find a project's rows, given `k.project` and the texts `k.a` to `k.e`.
pub struct Lookup {
    table: &'static str,
    condition: &'static str,
    texts: Vec<String>,
    keep: Keep,
}

type Keep = fn(&mut State, &str) -> serde_json::Result<()>;

/// What becomes of a lookup's rows, and how many texts it takes.
pub type Shape = (Keep, usize);

pub fn keep<R: Stored>(state: &mut State, row: &str) -> serde_json::Result<()> {
    parse_stored(row).map(|row| drop(R::table_mut(state).put(row)))
}

pub fn rows_of<R: Stored>(condition: &'static str) -> Lookup {
    Lookup { table: R::TABLE, condition, texts: Vec::new(), keep: keep::<R> }
}

/// All of the project's.
pub fn all<R: Stored>() -> Lookup {
    rows_of::<R>("project_id = k.project")
}

pub fn project() -> Lookup {
    rows_of::<domain::Project>("id = k.project")
}

pub fn tombstone(session: SessionId) -> Lookup {
    rows_of::<domain::Tombstone>("project_id = k.project and session_id = k.a::uuid").by(session)
}

/// A destination's rows, by one condition for each scope. `k.a` is its agent, and `k.b` its session.
fn at<R: Stored>(to: &Destination, in_project: &'static str, in_session: &'static str) -> Lookup {
    match to.session() {
        Some(session) => rows_of::<R>(in_session).by(to.agent()).by(session),
        None => rows_of::<R>(in_project).by(to.agent()),
    }
}

impl Lookup {
    /// Gives the next text.
    pub fn by(mut self, text: impl ToString) -> Self {
        self.texts.push(text.to_string());
        self
    }
}

impl From<&Read> for Lookup {
    fn from(read: &Read) -> Self {
        use domain::{
            Approval, ArtifactType, Delegation, Handoff, Journal, Ledger, Member, OfferRequest,
            PolicyRevision, Presence, Proposal, Receipt, Run, Session, SessionArtifact,
            SessionMessage, Story, Token, Webhook, WebhookDelivery,
        };

        match read {
            Read::Receipt(sender, id) => {
                rows_of::<Receipt>("project_id = k.project and sender = k.a and command_id = k.b").by(sender).by(id)
            }
            Read::Member(user) => rows_of::<Member>("project_id = k.project and user_id = k.a").by(user),
            Read::Revision => rows_of::<PolicyRevision>("project_id = k.project order by revision desc limit 1"),
            Read::Owners => rows_of::<Member>("project_id = k.project and role = 'owner'"),
            Read::Opener(session) => rows_of::<Member>(
                "project_id = k.project and user_id = (select created_by from sessions where id = k.a::uuid)",
            ).by(session),
            Read::Keyed(key) => rows_of::<Session>(
                "project_id = k.project and key = k.a and status not in ('closed', 'closed_abnormally')",
            ).by(key),

            Read::Handoff(id) => rows_of::<Handoff>("id = k.a::uuid").by(id),
            Read::Pending(to) => at::<Handoff>(
                to,
                "project_id = k.project and to_agent = k.a and status = 'offered'",
                "session_id = k.b::uuid and to_agent = k.a and status = 'offered'",
            ),
            Read::PendingIn(session) => rows_of::<Handoff>("session_id = k.a::uuid and status = 'offered'").by(session),
            // Hops along the index from each agent to the next.
            Read::SomePending => rows_of::<Handoff>(
                "id = any (array(
                    with recursive hop (agent, id) as (
                        select '' collate \"C\", null::uuid
                        union all
                        select next.* from hop, lateral (
                            select to_agent, id from handoffs
                            where project_id = k.project and status = 'offered' and to_agent > hop.agent
                            order by to_agent limit 1
                        ) next
                    )
                    select id from hop
                ))",
            ),
            Read::Rejected(to, session, Likeness { from, artifact, context }) => {
                macro_rules! newest_by {
                    ($brought:literal) => {
                        concat!(
                            "status = 'rejected' and likeness(session_id, to_agent, turned_down(actor, ruling), ", $brought,
                            ") = likeness(k.a::uuid, k.b, k.c, k.d, k.e) order by created_at desc, id desc limit 1"
                        )
                    };
                }
                let lookup = rows_of::<Handoff>(match (artifact, context) {
                    (None, None) => newest_by!("'', ''"),
                    (None, Some(_)) => newest_by!("'', context::text"),
                    (Some(_), None) => newest_by!("artifact_id, ''"),
                    (Some(_), Some(_)) => newest_by!("artifact_id, context::text"),
                });
                let lookup = lookup.by(session).by(to.agent()).by(from);
                lookup.by(artifact.as_ref().map_or("", Label::as_str)).by(context.as_deref().unwrap_or_default())
            }
            Read::Latest(to) => at::<Handoff>(
                to,
                "project_id = k.project and to_agent = k.a and sent_at > '-infinity' order by sent_at desc limit 1",
                "session_id = k.b::uuid and to_agent = k.a order by sent_at desc limit 1",
            ),
            Read::Accepted(to) => at::<Handoff>(
                to,
                "id = any (array(select handoff_id from presences where project_id = k.project and agent = k.a))",
                "id = (select handoff_id from presences where project_id = k.project and agent = k.a and session_id = k.b::uuid)",
            ),
            Read::AcceptedIn(to, session) => rows_of::<Handoff>(
                "to_agent = k.a and session_id = k.b::uuid and status = 'accepted'",
            ).by(to.agent()).by(session),
            Read::Presences(to) => at::<Presence>(
                to,
                "project_id = k.project and agent = k.a",
                "project_id = k.project and agent = k.a and session_id = k.b::uuid",
            ),
            Read::Present(session) => rows_of::<Presence>("session_id = k.a::uuid").by(session),
            Read::SomeEngagement => rows_of::<Presence>("project_id = k.project and phase <> 'abandoned' limit 1"),
            Read::ArtifactType(name) => rows_of::<ArtifactType>("project_id = k.project and name = k.a").by(name),
            Read::Artifact(name, Some(session)) => {
                rows_of::<SessionArtifact>("project_id = k.project and name = k.a and session_id = k.b::uuid").by(name).by(session)
            }
            Read::Artifact(name, None) => rows_of::<SessionArtifact>("project_id = k.project and name = k.a limit 1").by(name),

            Read::Ledger(area) => rows_of::<Ledger>("project_id = k.project and area = k.a").by(area),
            Read::Ledgers => all::<Ledger>(),
            Read::Proposal(id) => rows_of::<Proposal>("project_id = k.project and id = k.a::uuid").by(id),
            Read::Delegation(id) => rows_of::<Delegation>("id = k.a::uuid").by(id),
            Read::Delegations(under) => rows_of::<Delegation>("handoff_id = k.a::uuid").by(under),
            // With no `=`, the planner cannot take the index of every project's pending delegations.
            Read::DelegatedIn(session) => {
                rows_of::<Delegation>("session_id = k.a::uuid and status is not distinct from 'pending'").by(session)
            }
            Read::DelegatedBy(run) => rows_of::<Delegation>("run_id = k.a::uuid").by(run),
            Read::DelegationOf(run) => rows_of::<Delegation>("id = (select delegation_id from runs where id = k.a::uuid)").by(run),

            Read::Run(id) => rows_of::<Run>("id = k.a::uuid").by(id),
            Read::Live(session) => rows_of::<Run>("session_id = k.a::uuid and status in ('ready', 'leased', 'waiting')").by(session),
            Read::SomeLive => rows_of::<Run>(
                "id = any (array(
                    select (select id from runs where project_id = k.project and status = live limit 1)
                    from unnest('{ready,leased,waiting}'::text[]) live
                ))",
            ),
            Read::Journal(run) => rows_of::<Journal>("run_id = k.a::uuid").by(run),
            Read::Unanswered(session) => rows_of::<SessionMessage>(
                "session_id = k.a::uuid and status in ('queued', 'running', 'awaiting_person')",
            ).by(session),
            Read::MessageOf(run) => rows_of::<SessionMessage>("id = (select message_id from runs where id = k.a::uuid)").by(run),
            Read::Approval(id) => rows_of::<Approval>("id = k.a::uuid").by(id),
            Read::Approvals(run) => rows_of::<Approval>("run_id = k.a::uuid").by(run),
            Read::Asked(session) => rows_of::<Approval>("session_id = k.a::uuid and status = 'pending'").by(session),
            Read::Token(id) => rows_of::<Token>("project_id = k.project and id = k.a::uuid").by(id),
            Read::EndedBy(time) => Lookup {
                table: "(
                    select k.project as project_id, k.a::timestamptz as by_then, count(*) as sessions from sessions
                    where project_id = k.project and status in ('closed', 'closed_abnormally') and not erased
                      and coalesce(closed_at, sent_at) <= k.a::timestamptz
                ) ended",
                ..rows_of::<domain::Ended>("true").by(time)
            },
            Read::Webhooks => all::<Webhook>(),
            Read::Undelivered(to) => {
                rows_of::<WebhookDelivery>("webhook_id = k.a::uuid and status <> 'delivered' order by id desc limit 1000").by(to)
            }

            Read::Repository => all::<domain::Repository>(),
            Read::RuleCount => all::<domain::RuleCount>(),
            Read::Story(id) => rows_of::<Story>("project_id = k.project and id = k.a").by(id),
            Read::OfferRequest(to) => rows_of::<OfferRequest>("project_id = k.project and agent = k.a and session_id = k.b::uuid")
                .by(to.agent()).by(OfferRequest::session_of(to)),
        }
    }
}

/// What the lookups find of one project.
pub async fn find(
    tx: &mut PgConnection,
    project: ProjectId,
    lookups: Vec<Lookup>,
) -> Result<State, Failure> {
    let mut states = States::new();
    let lookups = lookups.into_iter().map(|lookup| (project, lookup));
    load(tx, lookups.collect(), None, &mut states).await?;
    Ok(states.remove(&project).unwrap_or_default())
}

/// Adds what the lookups find to `states`. The same lookups in any order are one prepared statement.
pub async fn load(
    tx: &mut PgConnection,
    lookups: Vec<(ProjectId, Lookup)>,
    usual: Option<Usual>,
    states: &mut States,
) -> Result<(), Failure> {
    let (mut shapes, mut keys) = (BTreeMap::new(), BTreeMap::<_, Vec<(Uuid, Vec<String>)>>::new());
    for (project, Lookup { table, condition, texts, keep }) in lookups {
        shapes.insert((table, condition), (keep, texts.len()));
        let (keys, key) = (keys.entry((table, condition)).or_default(), (project.0, texts));
        keys.extend((!keys.contains(&key)).then_some(key));
    }
    if shapes.is_empty() {
        return Ok(());
    }
    if let Some(usual) = usual {
        shapes = usual.lookups(shapes);
    }
    let mut sql = QueryBuilder::<Postgres>::default();
    for (i, (part @ (table, condition), &(_, texts))) in shapes.iter().enumerate() {
        sql.push(if i == 0 { "" } else { " union all " });
        sql.push(format_args!("select {i}, k.project, to_json(found)::text"));
        let mut columns = Columns::of(&mut sql, keys.get(part).map_or(&[][..], Vec::as_slice));
        columns.add(|(project, _)| *project);
        (0..texts).for_each(|n| columns.add(|(_, texts)| texts[n].as_str()));
        let owner = if *table == "projects" { "id" } else { "project_id" };
        // `offset 0` keeps it one index lookup for each key.
        columns.named(format_args!("k ({})", ["project", "a", "b", "c", "d", "e"][..=texts].join(", "))).push(format_args!(
            ", lateral (select * from {table} where {condition} offset 0) found where found.{owner} = k.project"
        ));
    }
    let keeps: Vec<_> = shapes.values().map(|(keep, _)| keep).collect();
    for row in sql.build().fetch_all(tx).await? {
        let state = states.entry(ProjectId(row.try_get(1)?)).or_default();
        keeps[row.try_get::<i32, _>(0)? as usize](state, row.try_get(2)?)?;
    }
    Ok(())
}
