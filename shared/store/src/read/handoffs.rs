//! Lists of handoffs: a session's, and the project's inbox.

use baton_domain::{
    ActorKind, AgentName, Case, Command, Handoff, HandoffStatus, Policy, Refusal, Request, Scope,
    Session,
    listing::{ListedHandoff, Page},
    payload::Step,
    view,
};
use chrono::DateTime;
use serde::Deserialize;
use uuid::Uuid;

use super::{
    HandoffQuery, Limit, List, PageQuery, Paged, Reader, SessionReader, find, stretches::stretches,
};
use crate::{
    Failure,
    path::load::{self, Lookup, rows_of},
};

/// Whether the offer `it` can be accepted at the time `$4`, where `$5` says if sessions stand apart.
macro_rules! actionable {
    () => {
        "(it.status = 'offered' and coalesce(it.expires_at > $4, true)
        and (select status not in ('closed', 'closed_abnormally') from sessions where id = it.session_id)
        and not case when $5
            then exists (select from presences where (project_id, agent, session_id) = (it.project_id, it.to_agent, it.session_id)
                         and phase <> 'abandoned' offset 0)
            else exists (select from presences where (project_id, agent) = (it.project_id, it.to_agent)
                         and phase <> 'abandoned' offset 0)
        end)"
    };
}

const HANDOFFS: List = List {
    from: "handoffs",
    select: concat!("it.*, ", actionable!(), " as actionable"),
    ..List::BY_ID
};

pub(super) const INBOX: List = List {
    select: concat!(
        "it.*, ",
        actionable!(),
        " as actionable,
        (select to_json(s) from sessions s where id = it.session_id) as session"
    ),
    filter: concat!(
        "project_id = $3 and status = any ($6) and to_agent = coalesce($7, to_agent)
        and ($8::boolean is null or $8 = ",
        actionable!(),
        ")"
    ),
    ahead: Some(concat!(
        "select it.* from ",
        stretches!("handoffs", "to_agent", "$3", "$6", "$7::text"),
        " stretch, lateral (
            select * from handoffs it
            where project_id = $3 and status = stretch.status and to_agent = stretch.agent and {after}
              and ($8::boolean is null or $8 = ",
        actionable!(),
        ")
            order by {order} limit $2
        ) it
        order by {order} limit $2"
    )),
    is_large: true,
    ..HANDOFFS
};

#[derive(Deserialize)]
pub(super) struct Found {
    #[serde(flatten)]
    pub handoff: Handoff,
    actionable: Option<bool>,
    pub session: Option<Session>,
}

impl Found {
    /// An accept is held to the policy in force, so that is the one whose ruling a pending offer shows.
    fn show(&self, policy: &Policy, session: Option<&Session>) -> view::JudgedHandoff {
        let (it, mut shown) =
            (&self.handoff, view::JudgedHandoff::new(&self.handoff, self.actionable == Some(true)));
        let is_current = it.ruling.as_ref().is_some_and(|it| it.revision == policy.revision);
        if let Some(session) = session.filter(|_| it.is_pending() && !is_current) {
            shown.ruling = policy.judge(&Case::of_handoff(session, it));
        }
        shown
    }
}

impl SessionReader<'_> {
    /// Every status, oldest first.
    pub async fn handoffs(self, asked: &PageQuery) -> Result<Page<view::JudgedHandoff>, Refusal> {
        let key = &[("seq", "bigint"), ("id", "uuid")];
        let (filter, before_born) = ("session_id = $3", "project_id = $6");
        let page = List { filter, key, is_large: true, before_born, ..HANDOFFS }.page(asked);
        let page = page.bind(self.session.id.0).bind(DateTime::from(self.reader.now));
        let page = page.bind(self.reader.project.is_per_session()).bind(self.reader.project.id.0);
        let policy = self.reader.project.policy_in_force();
        self.reader.end_with(page, |it: Found| it.show(&policy, Some(&self.session))).await
    }
}

impl Reader<'_> {
    /// A page costs the same however many handoffs the project has.
    pub async fn handoffs(mut self, query: &HandoffQuery) -> Result<Page<ListedHandoff>, Refusal> {
        let statuses = HandoffStatus::ALL.iter().filter(|&&status| {
            query.status.is_none_or(|only| only == status)
                && (query.actionable != Some(true) || status == HandoffStatus::Offered)
        });
        let agent = query.to_agent.as_ref().map(|name| self.project.team.resolve(name));
        let asked = PageQuery { cursor: query.cursor.clone(), limit: Some(query.limit) };
        let page = List { is_backwards: query.newest_first, ..INBOX }
            .page(&asked)
            .bind(self.project.id.0)
            .bind(DateTime::from(self.now))
            .bind(self.project.is_per_session())
            .bind(statuses.map(ToString::to_string).collect::<Vec<_>>())
            .bind(agent.map(AgentName::as_str))
            .bind(query.actionable);
        let page = self.listed(page).await?;
        self.tx.commit().await?;
        Ok(page)
    }

    pub(super) async fn handoffs_among(
        &mut self,
        ids: &[Uuid],
    ) -> Result<Page<ListedHandoff>, Refusal> {
        let asked = PageQuery { cursor: None, limit: Some(Limit::MOST) };
        let page =
            List { filter: "id = any ($3)", ahead: None, is_large: false, ..INBOX }.page(&asked);
        self.listed(
            page.bind(ids).bind(DateTime::from(self.now)).bind(self.project.is_per_session()),
        )
        .await
    }

    async fn listed(&mut self, page: Paged<'_>) -> Result<Page<ListedHandoff>, Refusal> {
        let policy = self.project.policy_in_force();
        let listed = |it: Found| {
            let judged = it.show(&policy, it.session.as_ref());
            let (session_key, session_title) =
                it.session.map(|it| (it.key, it.title)).unwrap_or_default();
            ListedHandoff { judged, auto_accept: None, session_key, session_title }
        };
        let mut page = page.fetch(&mut self.tx, listed).await?;
        self.add_verdicts(&mut page.items).await?;
        Ok(page)
    }

    /// By the rule that an offer itself meets, on the page's snapshot, and so with no lock.
    async fn add_verdicts(&mut self, listed: &mut [ListedHandoff]) -> Result<(), Failure> {
        let (project, now) = (self.project.id, self.now);
        let check = |&view::Handoff { id: handoff_id, session_id, .. }: &view::Handoff| {
            let command = Command::CheckAutoAccept(Step { handoff_id });
            Request::step(Uuid::nil().into(), project, session_id, command, now)
        };
        let waiting = listed.iter_mut().filter(|it| {
            let handoff = &it.judged.handoff;
            handoff.actionable && handoff.actor.kind == ActorKind::Agent
        });
        let checks: Vec<_> = waiting.map(|it| (check(&it.judged.handoff), it)).collect();
        if checks.is_empty() {
            return Ok(());
        }
        let named = checks.iter().flat_map(|(check, _)| Scope::named(check));
        let named = named.map(|read| (&read).into()).chain([load::project()]);
        let known = find(&mut self.tx, project, named.collect()).await?;

        let scopes: Vec<_> = checks.iter().map(|(check, _)| Scope::of(check, &known)).collect();
        let session = |id| rows_of::<Session>("id = k.a::uuid").by(id);
        let needed = |it: &Scope| {
            Vec::from_iter(it.reads.iter().map(Lookup::from).chain(it.sessions().map(session)))
        };
        let needed = scopes.iter().flat_map(needed).chain([load::project()]);
        let mut state = find(&mut self.tx, project, needed.collect()).await?;
        for (scope, (check, it)) in scopes.iter().zip(checks) {
            let verdict = scope.decide(&mut state, &check, now, &mut Uuid::nil).answer;
            it.auto_accept = serde_json::from_value(verdict.body).ok();
        }
        Ok(())
    }
}
