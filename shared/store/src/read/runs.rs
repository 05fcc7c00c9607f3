//! A project's runs, and a session's messages.

use baton_domain::{
    Caller, Member, MessageId, Project, ProjectId, Read, Reason, Refusal, Role, Run, RunId,
    RunStatus, Session, SessionId, SessionMessage, State, Tombstone,
    desk::AgentRuns,
    free::Exact,
    listing::{ListedMessage, Page},
    view,
};
use serde::Deserialize;
use sqlx::Row;

use super::{
    List, MessageQuery, PageQuery, Reader, RunQuery, SessionReader, project_in, rows, session_in,
    stretches::{COUNTED, stretches},
};
use crate::{
    Failure, Store,
    path::load::{keep, rows_of},
    runs::failures,
};

const RUNS: List = List {
    from: "runs",
    filter: "project_id = $3 and ($4::text is null or status = $4) and ($5::text is null or agent = $5)",
    ahead: Some(concat!(
        "select it.* from ",
        stretches!(
            "runs",
            "agent",
            "$3",
            "'{ready,leased,waiting,finished,failed,cancelled}'",
            "$5::text"
        ),
        " stretch, lateral (
            select * from runs it
            where project_id = $3 and status = stretch.status and agent = stretch.agent and {after}
            order by id desc limit $2
        ) it
        where stretch.status = coalesce($4, stretch.status) order by id desc limit $2"
    )),
    is_backwards: true,
    ..List::BY_ID
};

const RUNS_OF_A_SESSION: List = List {
    filter: "session_id = $6 and project_id is not distinct from $3
        and ($4::text is null or status = $4) and ($5::text is null or agent = $5)",
    ahead: None,
    ..RUNS
};

const MESSAGES: List = List {
    from: "messages",
    filter: "session_id = $3",
    key: &[("seq", "bigint")],
    select: "it as message, (select body::json from documents where (session_id, owner) = (it.session_id, it.id)) as content",
    commits_in_order: true,
    ..List::BY_ID
};

impl Reader<'_> {
    /// Newest first.
    pub async fn runs(self, query: &RunQuery) -> Result<Page<view::Run>, Refusal> {
        let asked = PageQuery { cursor: query.cursor.clone(), limit: Some(query.limit) };
        let list = if query.session_id.is_some() { RUNS_OF_A_SESSION } else { RUNS };
        let agent = query.agent.as_ref().map(|name| self.project.team.resolve(name).to_string());
        let page = list
            .page(&asked)
            .bind(self.project.id.0)
            .bind(query.status.map(|it| it.to_string()))
            .bind(agent);
        let page = query.session_id.into_iter().fold(page, |page, session| page.bind(session.0));
        self.end_with(page, |it: Run| (&it).into()).await
    }

    /// Each agent that has a run which is not over, or that a worker has asked for.
    pub async fn runs_by_agent(self) -> Result<Vec<AgentRuns>, Failure> {
        const SQL: &str = concat!(
            "with tallies as (select stretch.*, tally from ",
            stretches!("runs", "agent", "$1", "'{ready,leased,waiting,failed}'", "null::text"),
            " stretch, lateral (
                select json_build_object('count', count(*), 'since', min(updated_at)) as tally from (
                    (select updated_at from runs
                     where stretch.status <> 'failed' and project_id = $1 and status = stretch.status and agent = stretch.agent
                     order by id limit $2)
                    union all
                    (select updated_at from ", failures!(), r#" it
                     where stretch.status = 'failed' and project_id = $1 and agent = stretch.agent and not dealt_with
                     order by id limit $2)
                ) oldest having count(*) > 0
            ) counted)
            select (
                '{"ready": {"count": 0}, "leased": {"count": 0}, "waiting": {"count": 0}, "failed": {"count": 0}}'
                || coalesce((select jsonb_object_agg(status, tally) from tallies where agent = it.agent), '{}')
                || jsonb_build_object('agent', agent, 'askedAt', (select asked_at from claim_marks where (project_id, agent) = ($1, it.agent)))
            )::text
            from (select agent from tallies union select agent from claim_marks where project_id = $1) it order by agent"#
        );
        rows(self.tx, sqlx::query_scalar(SQL).bind(self.project.id.0).bind(COUNTED as i64)).await
    }

    /// A worker sees only the members' runs of a lead's run that is held, for one of its agents.
    pub async fn run(self, caller: &Caller, id: RunId) -> Result<view::Run, Refusal> {
        let lead = rows_of::<Run>("id = (select lead_id from runs where id = k.a::uuid)").by(id);
        let (_, state) = self.with(vec![(&Read::Run(id)).into(), lead]).await?;
        let run = state.runs.get(&id).ok_or_else(|| Refusal::not_found("run", id))?;
        let lead = run
            .lead_id
            .and_then(|id| state.runs.get(&id))
            .filter(|it| it.status == RunStatus::Leased);
        match (caller, lead) {
            (Caller::Worker(_), None) => Err(Reason::Forbidden.because(
                "A worker's token reads only the runs that a run it holds has delegated.",
            )),
            _ => {
                lead.map_or(Ok(()), |it| caller.works_for(&it.agent)).map(|()| run.as_ref().into())
            }
        }
    }
}

impl SessionReader<'_> {
    pub async fn messages(self, query: &MessageQuery) -> Result<Page<ListedMessage>, Refusal> {
        #[derive(Deserialize)]
        struct Found {
            message: SessionMessage,
            content: Exact,
        }

        let asked = PageQuery { cursor: query.cursor.clone(), limit: Some(query.limit) };
        let page = List { is_backwards: query.newest_first, ..MESSAGES }
            .page(&asked)
            .bind(self.session.id.0);
        self.reader
            .end_with(page, |it: Found| ListedMessage {
                message: (&it.message).into(),
                content: it.content.0,
            })
            .await
    }
}

impl Store {
    /// In one round trip, since whoever waits for an answer asks again and again.
    pub async fn message(
        &self,
        caller: &Caller,
        project: ProjectId,
        session: SessionId,
        id: MessageId,
    ) -> Result<view::Message, Refusal> {
        let user = if let Caller::User(user) = caller { Some(user.as_str()) } else { None };
        let query = || {
            let query = sqlx::query("select * from message_in($1, $2, $3, $4)");
            query.bind(project.0).bind(user).bind(session.0).bind(id.0)
        };
        let (row, mut found) = (self.db.glance(query).await?, State::default());
        let columns = [
            ("project", keep::<Project> as fn(&mut State, &str) -> _),
            ("member", keep::<Member>),
            ("tombstone", keep::<Tombstone>),
            ("session", keep::<Session>),
            ("message", keep::<SessionMessage>),
        ];
        for (name, keep) in columns {
            if let Some(stored) = row.try_get(name).map_err(Failure::from)? {
                keep(&mut found, stored).map_err(Failure::from)?;
            }
        }
        project_in(&found, project, caller, Role::Viewer)?;
        session_in(&found, session)?;
        let message = found.messages.get(&id).ok_or_else(|| Refusal::not_found("message", id))?;
        Ok(message.as_ref().into())
    }
}
