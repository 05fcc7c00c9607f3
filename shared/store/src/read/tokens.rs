//! A project's tokens.

use baton_domain::{Caller, ProjectId, Refusal, Role, Token, listing::Page, view};
use sqlx::Row;

use super::{List, PageQuery};
use crate::{Failure, Store};

impl Store {
    /// Oldest first, with those that no longer work.
    pub async fn tokens(
        &self,
        caller: &Caller,
        project: ProjectId,
        asked: &PageQuery,
    ) -> Result<Page<view::Token>, Refusal> {
        let (reader, asked) = (self.read_as(caller, project, Role::Owner).await?, asked.paged());
        let page = List { from: "tokens", ..List::BY_ID }.page(&asked).bind(project.0);
        reader.end_with(page, |it: Token| (&it).into()).await
    }

    /// Read anew each time, so that revoking one takes effect at once.
    pub async fn token(&self, hash: &str) -> Result<Option<Token>, Failure> {
        let row = self.db.glance(|| sqlx::query("select token_with($1)").bind(hash)).await?;
        Ok(row.try_get::<Option<&str>, _>(0)?.map(serde_json::from_str).transpose()?)
    }
}
