//! Reads. A [`Reader`] exists only for a caller who may see the project.

mod approvals;
mod areas;
mod backlog;
mod changes;
mod cursor;
mod events;
mod export;
mod handoffs;
mod inbox;
mod page;
mod people;
mod policy;
mod query;
mod runs;
mod sessions;
mod stretches;
mod tokens;
mod webhooks;

use std::{collections::BTreeMap, sync::Arc};

use baton_domain::{
    AgentName, Caller, Member, Policy, PolicyRevision, Presence, Project, ProjectId, Read, Refusal,
    Repository, Role, Session, SessionId, State, Timestamp, UserId, authorize,
    desk::RevisedProject,
    listing::{Membership, Page, Roster},
    view,
};
pub use cursor::Cursor;
pub(crate) use cursor::NOT_OURS;
pub use export::{ExportQuery, Exported};
use page::Paged;
pub(crate) use page::{List, fill};
pub(crate) use query::types_in;
pub use query::{
    After, ApprovalQuery, EventQuery, FeedQuery, HandoffQuery, InboxKind, InboxQuery, Limit,
    MessageQuery, PageQuery, PeopleQuery, RetentionQuery, RosterQuery, RunQuery, SessionQuery,
};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{Postgres, postgres::PgArguments, query::QueryScalar, types::Json};

use crate::{
    Failure, Store,
    db::Lease,
    path::load::{self, Lookup, all, find, rows_of},
};

const BY_AGE: &[(&str, &str)] = &[("created_at", "timestamptz"), ("id", "uuid")];

/// One project at one moment. Each read uses the reader up, and gives its connection back.
pub struct Reader<'a> {
    tx: Lease<'a>,
    project: Arc<Project>,
    now: Timestamp,
}

/// The same, for a session that is known to be the project's.
pub struct SessionReader<'a> {
    reader: Reader<'a>,
    session: Arc<Session>,
}

impl Store {
    pub async fn read(&self, caller: &Caller, project: ProjectId) -> Result<Reader<'_>, Refusal> {
        self.read_as(caller, project, Role::Viewer).await
    }

    /// For what a person needs more than any role to see.
    pub async fn read_as(
        &self,
        caller: &Caller,
        project: ProjectId,
        least: Role,
    ) -> Result<Reader<'_>, Refusal> {
        let mut tx = self.db.snapshot_by_key().await?;
        let mut lookups = vec![load::project()];
        if let Caller::User(user) = caller {
            lookups.push((&Read::Member(user.clone())).into());
        }
        let state = find(&mut tx, project, lookups).await?;
        match project_in(&state, project, caller, least) {
            Ok(project) => Ok(Reader { tx, project, now: self.now() }),
            Err(refusal) => Err(refuse(tx, refusal).await),
        }
    }

    /// The projects that `user` is a member of, oldest first.
    pub async fn projects_of(
        &self,
        user: &UserId,
        asked: &PageQuery,
    ) -> Result<Page<Membership>, Refusal> {
        const MEMBERSHIPS: List = List {
            from: "(select p.id, p.name, p.created_at, m.user_id, m.role, m.born
                    from members m join projects p on p.id = m.project_id)",
            filter: "user_id = $3 and role is not null",
            key: BY_AGE,
            select: r#"it.id, it.name, it.role, it.created_at as "createdAt""#,
            ..List::BY_ID
        };
        let mut tx = self.db.snapshot().await?;
        let page = MEMBERSHIPS.page(asked).bind(user.as_str()).fetch(&mut tx, |it| it).await?;
        tx.commit().await?;
        Ok(page)
    }
}

impl<'a> SessionReader<'a> {
    pub(crate) fn into_transaction(self) -> Lease<'a> {
        self.reader.tx
    }
}

impl<'a> Reader<'a> {
    pub(crate) fn into_transaction(self) -> Lease<'a> {
        self.tx
    }

    pub async fn session(mut self, id: SessionId) -> Result<SessionReader<'a>, Refusal> {
        let lookup = rows_of::<Session>("id = k.a::uuid").by(id);
        let found = find(&mut self.tx, self.project.id, vec![lookup, load::tombstone(id)]).await?;
        match session_in(&found, id) {
            Ok(session) => Ok(SessionReader { session, reader: self }),
            Err(refusal) => Err(refuse(self.tx, refusal).await),
        }
    }

    pub async fn project(self) -> Result<RevisedProject, Failure> {
        let (project, _) = self.with(vec![]).await?;
        Ok(RevisedProject { project: project.as_ref().into(), revision: project.revision() })
    }

    pub async fn members(self, asked: &PageQuery) -> Result<Page<view::Member>, Refusal> {
        let (filter, key) = ("project_id = $3 and role is not null", &[("user_id", "text")]);
        let page = List { from: "members", filter, key, ..List::BY_ID }
            .page(asked)
            .bind(self.project.id.0);
        self.end_with(page, |it: Member| (&it).into()).await
    }

    pub async fn policy(self) -> Result<Policy, Failure> {
        Ok(self.with(vec![]).await?.0.policy_in_force())
    }

    /// Oldest first.
    pub async fn revisions(self, asked: &PageQuery) -> Result<Page<view::PolicyRevision>, Refusal> {
        let asked = asked.paged();
        let list = List { from: "policy_revisions", key: &[("revision", "bigint")], ..List::BY_ID };
        let page = list.page(&asked).bind(self.project.id.0);
        self.end_with(page, |it: PolicyRevision| (&it).into()).await
    }

    pub async fn roster(mut self, asked: &RosterQuery) -> Result<Roster, Failure> {
        /// The first `k.a` of each agent's, hopping along the index from one agent to the next.
        const FIRST_OF_EACH: &str = "ctid = any (array(
            with recursive hop (agent) as (
                select min(agent) from presences where project_id = k.project
                union all
                select (select min(agent) from presences where project_id = k.project and agent > hop.agent)
                from hop where hop.agent is not null
            )
            select first.ctid from hop, lateral (
                select ctid from presences where project_id = k.project and agent = hop.agent and phase <> 'abandoned'
                order by session_id limit k.a::bigint
            ) first
        ))";
        let most = asked.limit.or(self.project.is_per_session().then(Limit::default));
        let presences = match (asked.session_id, most) {
            (Some(session), _) => (&Read::Present(session)).into(),
            (None, Some(most)) => rows_of::<Presence>(FIRST_OF_EACH).by(most.rows_to_fetch()),
            (None, None) => all::<Presence>(),
        };
        const DELEGATED: &str =
            "select subagent from delegations where status = 'pending' and project_id = $1";
        let delegated =
            if asked.with_delegations { Some(self.count_by_agent(DELEGATED).await?) } else { None };
        let (project, state) = self.with(vec![presences]).await?;
        Ok(Roster::of(&project, &state, most.map_or(usize::MAX, usize::from), delegated.as_ref()))
    }

    pub async fn repository(self) -> Result<Option<view::Repository>, Failure> {
        let (_, state) = self.with(vec![all::<Repository>()]).await?;
        Ok(state.repositories.iter().find(|it| it.provider.is_some()).map(Into::into))
    }

    /// How often `agents`, a query of the project `$1`, gives each.
    async fn count_by_agent(&mut self, agents: &str) -> Result<BTreeMap<AgentName, u64>, Failure> {
        let sql = format!(
            "select coalesce(json_object_agg(agent, count), '{{}}') from (select agent, count(*) from ({agents}) it (agent) group by agent) it"
        );
        let Json(counts) = sqlx::query_scalar(sqlx::AssertSqlSafe(sql))
            .bind(self.project.id.0)
            .fetch_one(&mut *self.tx)
            .await?;
        Ok(counts)
    }

    async fn end_with<R: DeserializeOwned, T: Serialize>(
        mut self,
        page: Paged<'_>,
        show: impl Fn(R) -> T,
    ) -> Result<Page<T>, Refusal> {
        let page = page.fetch(&mut self.tx, show).await?;
        self.tx.commit().await?;
        Ok(page)
    }

    async fn with(mut self, lookups: Vec<Lookup>) -> Result<(Arc<Project>, State), Failure> {
        let state = find(&mut self.tx, self.project.id, lookups).await?;
        self.tx.commit().await.map(|()| (self.project, state))
    }
}

/// The project, if the caller may see it. A person needs at `least` that role.
fn project_in(
    found: &State,
    id: ProjectId,
    caller: &Caller,
    least: Role,
) -> Result<Arc<Project>, Refusal> {
    let project = found.project().ok_or_else(|| Refusal::not_found("project", id))?;
    if let Caller::User(user) = caller {
        authorize(found.role_of(user), least)?;
    }
    Ok(project.clone())
}

fn session_in(found: &State, id: SessionId) -> Result<Arc<Session>, Refusal> {
    match found.tombstones.get(&id) {
        Some(tombstone) => Err(tombstone.refusal()),
        None => found.sessions.get(&id).cloned().ok_or_else(|| Refusal::not_found("session", id)),
    }
}

/// The pattern for `like` that finds this text anywhere.
fn contains(text: &str) -> String {
    format!("%{}%", text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_"))
}

/// Gives the connection back first.
pub(crate) async fn refuse(tx: Lease<'_>, refusal: Refusal) -> Refusal {
    tx.commit().await.map_or_else(Refusal::from, |()| refusal)
}

/// Ends a transaction with a query that gives each row as JSON text.
pub(crate) async fn rows<T: DeserializeOwned>(
    mut tx: Lease<'_>,
    query: QueryScalar<'_, Postgres, String, PgArguments>,
) -> Result<Vec<T>, Failure> {
    let rows = query.fetch_all(&mut *tx).await?;
    tx.commit().await?;
    Ok(rows.iter().map(|row| serde_json::from_str(row)).collect::<Result<_, _>>()?)
}
