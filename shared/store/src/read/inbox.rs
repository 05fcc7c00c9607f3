//! A person's inbox: what waits in any of their projects, oldest first.

use std::{collections::BTreeMap, sync::Arc};

use baton_domain::{
    Actor, Project, Refusal, Role, Session, UserId,
    desk::{InboxItem, InboxPage},
    limits, parse_stored,
};
use chrono::DateTime;
use serde::Deserialize;
use sqlx::{AssertSqlSafe, types::Json};
use uuid::Uuid;

use super::{
    InboxQuery, Reader, contains,
    page::size_in_response,
    stretches::{COUNTED, stretches},
};
use crate::{Failure, Store};

/// What waits in one table, with the columns that [`Source::matching`] names.
struct Source {
    rows: &'static str,
    waits: &'static str,
    /// Its index has what waits in the project `own` in order only within each of these `part`s.
    parts: &'static str,
    in_part: &'static str,
}

/// An offer past its deadline, or of a session that has ended, waits for nobody.
const SOURCES: [Source; 2] = [
    Source {
        rows: "select id, session_id, seq, status = 'pending', 'approval', agent, agent, action, arguments from approvals",
        waits: "status = 'pending' and coalesce(expires_at > $4, true)",
        parts: "(select)",
        in_part: "true",
    },
    Source {
        rows: "select id, session_id, seq, status = 'offered', 'handoff', from_agent, to_agent, artifact_id, context from handoffs h",
        waits: "status = 'offered' and coalesce(expires_at > $4, true)
            and (own.is_apart or (select status not in ('closed', 'closed_abnormally') from sessions where id = h.session_id))",
        parts: stretches!("handoffs", "to_agent", "own.id", "'{offered}'", "null::text"),
        in_part: "to_agent = part.agent",
    },
];

impl Source {
    /// Its rows that the query asks for. `some` goes on from the condition of each part, to say which of them.
    fn matching(&self, query: &InboxQuery, some: &str) -> String {
        const OWN: &str = "project_id is not distinct from own.id";
        let Self { rows, waits, parts, in_part } = *self;
        let (parts, found) = match (&query.ids, query.session_id) {
            (Some(_), _) => ("(select)", format!("id = any ($3) and {OWN} offset 0")),
            (_, Some(_)) => ("(select)", format!("session_id = $7 and {OWN} and {waits} offset 0")),
            _ => (parts, format!("project_id = own.id and {in_part} and {waits}")),
        };
        format!(
            "select it.id, own.id as project, own.role, it.session_id, it.seq, it.is_open, it.kind
             from own, lateral {parts} part, lateral (
                 select * from ({rows} where {found}) it (id, session_id, seq, is_open, kind, asker, agent, name, details)
                 where ($5::text is null or it.kind = $5) and ($6::text is null or $6 in (it.asker, it.agent))
                   and ($7::uuid is null or it.session_id = $7)
                   and ($8::text is null or concat_ws(' ', it.asker, it.agent, it.name, it.details, it.id, it.session_id) ilike $8
                        or (select search_text like $9 from sessions where id = it.session_id))
                   {some}
             ) it"
        )
    }
}

/// The count, and a page. Ids rise with time.
fn sql(query: &InboxQuery) -> String {
    let [all, next] = ["offset 0", "and id > $10 order by id limit $11"]
        .map(|some| SOURCES.each_ref().map(|it| it.matching(query, some)).join(" union all "));
    format!(
        "with own as (
             select p.id, m.role, p.policy ->> 'scope' = 'session' as is_apart
             from members m join projects p on p.id = m.project_id
             where m.user_id = $1 and m.role is not null and ($2::uuid is null or p.id = $2)
         )
         select (select count(*) from ({all} limit {COUNTED}) it), to_json(array(
             select json_build_object(
                 'id', id, 'role', role, 'project', project,
                 'settled_by', (
                     select json_build_object('kind', actor_kind, 'id', actor_id) from events
                     where not is_open and session_id = page.session_id and seq > page.seq and type like kind || '.%'
                       and type <> 'handoff.auto_accept_failed' and payload ->> (kind || 'Id') = page.id::text
                     order by seq limit 1
                 )
             )
             from ({next} order by id limit $11) page order by id
         ))"
    )
}

#[derive(Deserialize)]
struct Found {
    id: Uuid,
    role: Role,
    project: Uuid,
    settled_by: Option<Actor>,
}

impl Store {
    pub async fn inbox(&self, user: &UserId, query: &InboxQuery) -> Result<InboxPage, Refusal> {
        let (mut tx, now) = (self.db.snapshot_by_key().await?, self.now());
        let text = Some(query.q.as_str()).filter(|it| !it.is_empty());
        let find = sqlx::query_as(AssertSqlSafe(sql(query)))
            .bind(user.as_str())
            .bind(query.project_id.map(|it| it.0))
            .bind(query.ids.as_ref().map(|it| &it.0))
            .bind(DateTime::from(now))
            .bind(query.kind.map(|it| it.name()))
            .bind(query.agent.as_ref().map(|it| it.as_str()))
            .bind(query.session_id.map(|it| it.0))
            .bind(text.map(contains))
            .bind(text.map(Session::searchable).filter(|it| !it.is_empty()).map(|it| contains(&it)))
            .bind(query.cursor.unwrap_or_default())
            .bind(query.limit.rows_to_fetch());
        let (total, Json(mut found)): (i64, Json<Vec<Found>>) =
            find.fetch_one(&mut *tx).await.map_err(Failure::from)?;
        let mut next_cursor = query.limit.cut(&mut found).map(|last| last.id);

        let projects =
            sqlx::query_scalar("select to_json(it)::text from projects it where id = any ($1)");
        let projects =
            projects.bind(Vec::from_iter(found.iter().map(|it| it.project))).fetch_all(&mut *tx);
        let projects: Vec<String> = projects.await.map_err(Failure::from)?;
        let (mut handoffs, mut approvals, mut names) =
            (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        // The first id that a list had no room for ends the page.
        let mut whole_to = Uuid::max();
        for project in projects {
            let project: Arc<Project> = parse_stored(&project).map_err(Failure::from)?;
            let ids = Vec::from_iter(
                found.iter().filter(|it| it.project == project.id.0).map(|it| it.id),
            );
            names.insert(project.id.0, (project.id, project.name.clone()));
            let mut reader = Reader { tx, project, now };
            let (offered, asked) =
                (reader.handoffs_among(&ids).await?, reader.approvals_among(&ids).await?);
            let ends = [
                offered.next_cursor.and(offered.items.last().map(|it| it.judged.handoff.id.0)),
                asked.next_cursor.and(asked.items.last().map(|it| it.approval.id.0)),
            ];
            whole_to = ends.into_iter().flatten().fold(whole_to, Uuid::min);
            handoffs.extend(offered.items.into_iter().map(|it| (it.judged.handoff.id.0, it)));
            approvals.extend(asked.items.into_iter().map(|it| (it.approval.id.0, it)));
            tx = reader.tx;
        }
        tx.commit().await?;

        let (mut items, mut bytes) = (Vec::<InboxItem>::new(), 0);
        for Found { id, role, project, settled_by } in found {
            let Some((project_id, project_name)) = names.get(&project).cloned() else { continue };
            let (handoff, approval) = (handoffs.remove(&id), approvals.remove(&id));
            let item =
                InboxItem { id, project_id, project_name, role, handoff, approval, settled_by };
            bytes += size_in_response(&item);
            if id > whole_to || bytes > limits::PAGE_BYTES {
                next_cursor = items.last().map(|last| last.id);
                break;
            }
            items.push(item);
        }
        Ok(InboxPage { items, total: total as u64, next_cursor })
    }
}
