//! The failed runs that still need a person. The rest are marked, so that no count passes over them for ever.

use crate::{Failure, Store};

/// A subquery of the failed runs that are not marked, with whether each is `dealt_with` all the same.
/// Its condition is worded as the index `failed_runs` is, so that no other index suits it.
macro_rules! failures {
    () => {
        "(select id, project_id, session_id, agent, attempt, updated_at,
                 (select status in ('closed', 'closed_abnormally') from sessions where id = runs.session_id) is not false
                 or (select decision from delegations where id = runs.delegation_id) is not null as dealt_with
          from runs where (status = 'failed' and not is_past) is true)"
    };
}
pub(crate) use failures;

impl Store {
    /// Neither a session's end nor a decision is ever taken back, so a mark is for good.
    pub(crate) async fn mark_past_failures(&self) -> Result<(), Failure> {
        const SQL: &str = concat!(
            "update runs set is_past = true where id = any (array(
                select id from (select * from ",
            failures!(),
            " it where dealt_with offset 0) it,
                lateral (select from sessions where id = it.session_id for no key update skip locked) held
                limit 100
            ))"
        );
        loop {
            let mut tx = self.db.begin().await?;
            sqlx::query("select prepare_transaction(2000)").execute(&mut *tx).await?;
            let marked = sqlx::query(SQL).execute(&mut *tx).await?.rows_affected();
            tx.commit().await?;
            if marked == 0 {
                return Ok(());
            }
        }
    }
}
