//! The one way to page a list: by count and by size, and past no row that commits late.

use baton_domain::{Reason, Refusal, limits, listing::Page, parse_stored};
use futures::TryStreamExt;
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{
    Arguments, AssertSqlSafe, Encode, PgConnection, Postgres, Row, Type,
    postgres::{PgArguments, PgRow},
    query::Query,
    types::Json,
};

use super::{
    PageQuery,
    cursor::{Cursor, NOT_OURS, Step},
};
use crate::Failure;

/// Lambda's 6 MiB, less room for the rest of a response.
const WHOLE_BYTES: usize = 6_200_000;

/// A list in SQL, whose rows are called `it`. Its own parameters begin at `$3`.
pub(crate) struct List<'sql> {
    /// A table, or a subquery, with a `born` column.
    pub from: &'static str,
    pub filter: &'sql str,
    /// The columns that order it, with their types. They are unique together, and never change.
    pub key: &'static [(&'static str, &'static str)],
    pub select: &'sql str,
    /// A quicker way to the first `$2` rows that pass the filter and `{after}`, by `{order}`.
    pub ahead: Option<&'static str>,
    /// Whether it has an index that ends in `born`. If not, the filter must find few rows.
    pub is_large: bool,
    /// A condition on the columns that come before `born` in that index.
    pub before_born: &'static str,
    /// Newest first. New rows then come before its first page, so a cursor has none to catch up with.
    pub is_backwards: bool,
    /// Its key is drawn under a lock, so again no row appears behind a cursor.
    pub commits_in_order: bool,
}

impl List<'_> {
    pub const BY_ID: Self = Self {
        from: "",
        filter: "project_id = $3",
        key: &[("id", "uuid")],
        select: "it.*",
        ahead: None,
        is_large: false,
        before_born: "project_id = $3",
        is_backwards: false,
        commits_in_order: false,
    };

    pub fn page<'a>(&self, asked: &'a PageQuery) -> Paged<'a> {
        let steps = asked.cursor.as_ref().map_or(&[][..], |cursor| &cursor.0);
        let sql = self.sql(!steps.is_empty());
        let paged = Paged { sql, arguments: Ok(PgArguments::default()), asked, steps };
        paged.bind(Json(steps)).bind(asked.size().map(|limit| limit.rows_to_fetch()))
    }

    /// `$1` is the cursor's steps, and `$2` how many rows to give.
    fn sql(&self, goes_on: bool) -> String {
        let Self { from, filter, select, before_born, .. } = self;
        let key = self.key.iter().map(|(column, _)| format!("it.{column}"));
        let key = key.collect::<Vec<_>>().join(", ");
        let key_of = |step: &str| {
            let parts = self.key.iter().enumerate();
            let parts = parts.map(|(i, (_, kind))| format!("({step} -> 0 ->> {i})::{kind}"));
            parts.collect::<Vec<_>>().join(", ")
        };
        let (last, oldest) = (key_of("$1::jsonb -> -1"), "($1::jsonb -> -1 ->> 1)::pg_snapshot");
        let (past, order) = match self.is_backwards {
            true => ("<", key.replace(',', " desc,") + " desc"),
            false => (">", key.clone()),
        };
        let after = if goes_on { format!("({key}) {past} ({last})") } else { "true".into() };
        let ahead = self.ahead.map_or_else(
            || {
                format!(
                    "select * from {from} it where {filter} and {after} order by {order} limit $2"
                )
            },
            |ahead| ahead.replace("{after}", &after).replace("{order}", &order),
        );
        // `offset 0` keeps the planner to the index on `born`.
        let fence = if self.is_large { format!("and {before_born} offset 0") } else { "".into() };
        let committed_late = if goes_on && !self.is_backwards && !self.commits_in_order {
            format!(
                "union all
                 select it.*, under.n
                 from (
                     select xid, xid from pg_snapshot_xip({oldest}) xid
                     union all
                     select pg_snapshot_xmax({oldest}), pg_snapshot_xmax(pg_current_snapshot())
                 ) unseen (low, high),
                 lateral (select * from {from} it where born between low and high {fence}) it,
                 lateral (
                     select n, (step ->> 1)::pg_snapshot as seen
                     from jsonb_array_elements($1::jsonb) with ordinality steps (step, n)
                     where ({key}) <= ({step_key}) order by n limit 1
                 ) under
                 where {filter} and not pg_visible_in_snapshot(it.born, under.seen)",
                step_key = key_of("step"),
            )
        } else {
            String::new()
        };
        format!(
            "select to_json(shown)::text, json_build_array({key_as_texts}::text)::text, it.under, pg_current_snapshot()::text
             from (
                 select *, null::bigint as under from ({ahead}) it {committed_late} order by {columns} limit $2
             ) it, lateral (select {select}) shown
             order by {order}",
            key_as_texts = key.replace(',', "::text,"),
            columns = order.replace("it.", ""),
        )
    }
}

/// A page that has been asked for, and waits for its list's parameters.
pub(crate) struct Paged<'a> {
    sql: String,
    arguments: Result<PgArguments, sqlx::error::BoxDynError>,
    asked: &'a PageQuery,
    steps: &'a [Step],
}

impl Paged<'_> {
    pub fn bind<'q>(mut self, value: impl Encode<'q, Postgres> + Type<Postgres>) -> Self {
        self.arguments = self.arguments.and_then(|mut all| all.add(value).map(|()| all));
        self
    }

    pub async fn fetch<R: DeserializeOwned, T: Serialize>(
        self,
        tx: &mut PgConnection,
        show: impl Fn(R) -> T,
    ) -> Result<Page<T>, Refusal> {
        let (size, steps) = (self.asked.size(), self.steps);
        let arguments = self.arguments.map_err(|error| Failure::Permanent(error.to_string()))?;
        let query = sqlx::query_with(AssertSqlSafe(self.sql), arguments);
        let room = size.map_or((usize::MAX, WHOLE_BYTES), |it| (it.into(), limits::PAGE_BYTES));
        let (items, last) = fill(tx, query, room, show).await.map_err(|error| {
            // Class 22 is a value that does not fit its type, and only the cursor's are cast.
            let code = error.as_database_error().and_then(|error| error.code());
            match code.is_some_and(|code| code.starts_with("22")) && !steps.is_empty() {
                true => Refusal::invalid("cursor", NOT_OURS),
                false => Failure::from(error).into(),
            }
        })?;
        if last.is_some() && size.is_none() {
            return Err(Reason::PayloadTooLarge.because(
                "This list is too large for one answer. Ask with `limit`, and pass the \
                 `X-Next-Cursor` header of each page as `cursor`.",
            ));
        }
        let next_cursor = last.map(|row| after(&row, steps)).transpose()?;
        Ok(Page { items, next_cursor: next_cursor.map(|cursor| cursor.to_string()) })
    }
}

/// A step up to `last` as of now, and the steps that reach further than that.
fn after(last: &PgRow, steps: &[Step]) -> Result<Cursor, Failure> {
    let step = Step(serde_json::from_str(last.try_get(1)?)?, last.try_get(3)?);
    let under: Option<i64> = last.try_get(2)?;
    let further = steps.iter().skip(under.map_or(steps.len(), |n| n as usize - 1));
    Ok(Cursor([step].into_iter().chain(further.cloned()).collect()))
}

/// Takes rows, each with its JSON first, while there is room. Also gives the last one taken, if more follow.
pub(crate) async fn fill<R: DeserializeOwned, T: Serialize>(
    tx: &mut PgConnection,
    query: Query<'_, Postgres, PgArguments>,
    (most_rows, most_bytes): (usize, usize),
    show: impl Fn(R) -> T,
) -> sqlx::Result<(Vec<T>, Option<PgRow>)> {
    let (mut items, mut last, mut taken, mut bytes) = (Vec::new(), None, 0, 0);
    let mut rows = query.fetch(tx);
    while let Some(row) = rows.try_next().await? {
        let item = parse_stored(row.try_get(0)?).map(&show).inspect_err(|error| {
            tracing::error!(cause = ?error.classify(), "a stored row cannot be read, and is left out of a list");
        });
        (taken, bytes) = (taken + 1, bytes + item.as_ref().map_or(0, size_in_response));
        if last.is_some() && (taken > most_rows || bytes > most_bytes) {
            return Ok((items, last));
        }
        items.extend(item);
        last = Some(row);
    }
    Ok((items, None))
}

/// Lambda carries a body as a JSON string, in which each quote and backslash takes two bytes.
pub(super) fn size_in_response(item: &impl Serialize) -> usize {
    let json = serde_json::to_vec(item).unwrap_or_default();
    json.len() + json.iter().filter(|byte| b"\"\\".contains(byte)).count() + 1
}
