//! The runs that need an operator, or more workers.

use baton_domain::{AgentName, Label, ProjectId, RunId, SessionId, Timestamp};
use chrono::DateTime;
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, types::Json};
use utoipa::ToSchema;

use super::failures;
use crate::Failure;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunHealth {
    /// Those that a claim could take now.
    pub ready: u64,
    /// Zero when there is none.
    pub oldest_ready_seconds: u64,
    /// The same by who can take them: the 100 groups that have waited longest.
    pub ready_by_agent: Vec<ReadyRuns>,
    /// Those that nobody has retried, cancelled or decided on, in sessions that have not ended.
    pub failed: u64,
    /// The latest 20 of them.
    pub latest_failed: Vec<FailedRun>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadyRuns {
    pub project_id: ProjectId,
    pub agent: AgentName,
    /// Whether only a claim with this `version`, or with none if that is null, can take them.
    pub pinned: bool,
    pub version: Option<Label>,
    pub count: u64,
    pub oldest_seconds: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailedRun {
    pub id: RunId,
    pub project_id: ProjectId,
    pub session_id: SessionId,
    pub agent: AgentName,
    pub attempt: u16,
    pub failed_at: Timestamp,
}

impl RunHealth {
    pub(crate) async fn read(tx: &mut PgConnection, now: Timestamp) -> Result<Self, Failure> {
        const SQL: &str = concat!(
            r#"
            with ready as (
                select project_id as "projectId", agent, pin <> '' as pinned, nullif(substr(pin, 2), '') as version, count(*),
                       floor(extract(epoch from $1 - min(ready_at))) as "oldestSeconds"
                from runs where ready_at <= $1 group by project_id, agent, pin
            ), failed as (
                select id, project_id as "projectId", session_id as "sessionId", agent, attempt, updated_at as "failedAt"
                from "#,
            failures!(),
            r#" it where not dealt_with
            )
            select json_build_object(
                'ready', coalesce(sum(count), 0),
                'oldestReadySeconds', coalesce(max("oldestSeconds"), 0),
                'readyByAgent', array(select it from ready it order by "oldestSeconds" desc, agent limit 100),
                'failed', (select count(*) from failed),
                'latestFailed', array(select it from failed it order by "failedAt" desc, id limit 20)
            ) from ready"#
        );
        let Json(health) = sqlx::query_scalar(SQL).bind(DateTime::from(now)).fetch_one(tx).await?;
        Ok(health)
    }
}
