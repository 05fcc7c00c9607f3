//! Everything that a transaction writes, as one statement.

use std::collections::BTreeMap;

use baton_domain::{Answer, Document, Event, Filing, ProjectId, State, Timestamp};
use chrono::DateTime;
use sqlx::{PgConnection, Postgres, QueryBuilder};

use super::{
    column::{Columns, Stored},
    load::States,
    usual::{Part, Usual},
};
use crate::Failure;

/// A `with` clause of inserts, updates and deletes. They see one snapshot, so no two may touch the same row.
#[derive(Default)]
pub struct Writes {
    pub sql: QueryBuilder<Postgres>,
    parts: usize,
    usual: Option<Usual>,
}

impl Writes {
    pub(super) fn with(usual: Option<Usual>) -> Self {
        Self { usual, ..Self::default() }
    }

    /// Whether the statement is to have a part that writes so many `rows`.
    pub fn wants(&self, part: Part, rows: usize) -> bool {
        self.usual.as_ref().map_or(rows > 0, |usual| usual.has_write(part, rows > 0))
    }

    /// Begins the next part. Its text may go on through `sql`.
    pub fn part(&mut self, start: impl std::fmt::Display) {
        let before = if self.parts == 0 { "with" } else { ")," };
        self.sql.push(format_args!("{before} part{} as ({start}", self.parts));
        self.parts += 1;
    }

    /// The name of the part that was begun last.
    pub fn last_part(&self) -> String {
        format!("part{}", self.parts - 1)
    }

    /// Goes on with `from` and a table of `rows`.
    pub fn unnest<'a, R>(&mut self, rows: &'a [R]) -> Columns<'_, 'a, R> {
        Columns::of(&mut self.sql, rows)
    }

    pub async fn execute(mut self, tx: &mut PgConnection) -> Result<(), Failure> {
        if self.parts > 0 {
            self.sql.push(") select").build().execute(tx).await?;
        }
        Ok(())
    }

    pub(super) fn changes_to<R: Stored>(&mut self, before: &States, after: &States) {
        let nothing = State::default();
        let (mut added, mut changed, mut removed) = (Vec::new(), Vec::new(), Vec::new());
        for (project, state) in after {
            let (old, new) = (R::table(before.get(project).unwrap_or(&nothing)), R::table(state));
            added.extend(new.not_in(old));
            changed.extend(new.changed_since(old));
            removed.extend(old.not_in(new));
        }
        let table = R::TABLE;
        // A plain insert: were a row missed by the load, this fails instead of overwriting it.
        if self.wants((table, "insert"), added.len()) {
            let columns = [R::KEY, R::FIXED, R::CHANGING].concat();
            self.part(format_args!("insert into {table} ({}) select *", columns.join(", ")));
            self.rows(&added, &columns);
        }
        // Each row is found by its key and then touched by its address, which is steady under our
        // locks. A join on the key would, on a small table, be planned to read all of it.
        let address = || {
            let same_key: Vec<_> = R::KEY.iter().map(|key| format!("{key} = new.{key}")).collect();
            format!("(select ctid from {table} where {})", same_key.join(" and "))
        };
        if self.wants((table, "update"), changed.len()) {
            let columns = R::CHANGING.join(", ");
            self.part(format_args!(
                "update {table} old set ({columns}) = row(new.{}) from ",
                R::CHANGING.join(", new.")
            ));
            self.sql.push(format_args!("(select {} as address, *", address()));
            self.rows(&changed, &[R::KEY, R::CHANGING].concat());
            self.sql.push(" offset 0) new where old.ctid = new.address");
        }
        if self.wants((table, "delete"), removed.len()) {
            self.part(format_args!(
                "delete from {table} where ctid = any (array(select {}",
                address()
            ));
            self.rows(&removed, R::KEY);
            self.sql.push("))");
        }
    }

    /// Goes on with `from` these columns of `rows`, as a table named `new`.
    fn rows<R: Stored>(&mut self, rows: &[&R], wanted: &[&str]) {
        let mut columns = self.unnest(rows);
        R::add_fields(&mut columns, wanted);
        columns.named(format_args!("new ({})", wanted.join(", ")));
    }

    pub(super) fn events(&mut self, events: &[&Event]) {
        if !self.wants(("events", "insert"), events.len()) {
            return;
        }
        self.part(
            "insert into events (session_id, seq, id, type, actor_kind, actor_id, payload, created_at)
             select session, seq, id, type, kind, actor, payload::json, at",
        );
        let mut columns = self.unnest(events);
        columns.add(|event| event.session_id.0);
        columns.add(|event| event.seq);
        columns.add(|event| event.id.0);
        columns.add(|event| event.kind.as_str());
        columns.add(|event| event.actor.kind.to_string());
        columns.add(|event| event.actor.id.as_str());
        columns.add(|event| event.payload.to_string());
        columns.add(|event| DateTime::from(event.created_at));
        columns.named("event (session, seq, id, type, kind, actor, payload, at)");
    }

    /// Of several filings for one owner, the last counts.
    pub(super) fn documents<'a>(&mut self, filings: impl Iterator<Item = &'a Filing>) {
        let last = BTreeMap::from_iter(filings.map(|it| ((it.session_id, it.owner), it)));
        let (kept, dropped): (Vec<_>, Vec<_>) =
            last.into_values().partition(|it| it.document.is_some());
        if self.wants(("documents", "insert"), kept.len()) {
            self.part("insert into documents (session_id, owner, body) select *");
            let mut columns = self.unnest(&kept);
            columns.add(|it| it.session_id.0);
            columns.add(|it| it.owner);
            columns.add(|it| it.document.as_ref().map(Document::text));
            columns
                .named("new")
                .push(" on conflict (session_id, owner) do update set body = excluded.body");
        }
        if self.wants(("documents", "delete"), dropped.len()) {
            self.part(
                "delete from documents where ctid = any (array(
                     select (select ctid from documents where (session_id, owner) = (old.session_id, old.owner))",
            );
            let mut columns = self.unnest(&dropped);
            columns.add(|it| it.session_id.0);
            columns.add(|it| it.owner);
            columns.named("old (session_id, owner)").push("))");
        }
    }

    pub(super) fn unstored_answers(
        &mut self,
        answers: &[(ProjectId, &str, &Answer)],
        now: Timestamp,
    ) {
        if !self.wants(("unstored_answers", "insert"), answers.len()) {
            return;
        }
        self.part(
            "insert into unstored_answers (project_id, attempt, status, body, created_at)
             select project, attempt, status, body::json, ",
        );
        self.sql.push_bind(DateTime::from(now));
        let mut columns = self.unnest(answers);
        columns.add(|(project, ..)| project.0);
        columns.add(|(_, attempt, _)| *attempt);
        columns.add(|(.., answer)| i32::from(answer.status));
        columns.add(|(.., answer)| answer.body.to_string());
        columns.named("answer (project, attempt, status, body)").push(" on conflict do nothing");
    }
}
