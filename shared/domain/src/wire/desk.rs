//! The bodies of the reads that a desk's screens are made from.

use std::collections::BTreeMap;

use uuid::Uuid;

use crate::{
    Actor, AgentName, AutoAcceptRule, ProjectId, Role, Text, Timestamp, UserId,
    listing::{ListedApproval, ListedHandoff},
    view,
};

super::views! {
    /// A handoff or an approval, in a person's inbox.
    pub struct InboxItem {
        /// That of the handoff or the approval.
        pub id: Uuid,
        pub project_id: ProjectId,
        pub project_name: Text,
        /// The caller's, in that project.
        pub role: Role,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub handoff: Option<ListedHandoff>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub approval: Option<ListedApproval>,
        /// Who or what ended its wait, once it has ended.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub settled_by: Option<Actor>,
    }

    pub struct InboxPage {
        pub items: Vec<InboxItem>,
        /// How many match, on every page together. Counting stops at 1,000.
        pub total: u64,
        /// Pass it as `cursor` for the next page. Null at the end.
        pub next_cursor: Option<Uuid>,
    }

    pub struct Changes {
        /// A mark for each of the caller's projects, which differs once its feed has grown, a session has opened,
        /// ended or been erased, or its team, settings, policy or members have changed.
        pub projects: BTreeMap<String, String>,
        /// Pass it as `after` to wait for the next change.
        pub cursor: String,
    }

    pub struct RevisedProject {
        #[serde(flatten)]
        pub project: view::Project,
        /// Of its team and its settings. Send it with a change, to be refused if another came first.
        pub revision: String,
    }

    pub struct Person {
        pub user_id: UserId,
        /// What they sign in with.
        pub name: String,
    }

    /// What approving a proposal would take away.
    pub struct ProposalEffects {
        /// The project's, for the approval.
        pub revision: String,
        /// Those that could no longer be offered work, except through their lead.
        pub agents: Vec<AgentName>,
        /// The auto-accept rules that would be deleted.
        pub rules: Vec<AutoAcceptRule>,
        /// How many pending offers would be superseded, by their target.
        #[schema(value_type = BTreeMap<String, u64>)]
        pub offers: BTreeMap<AgentName, u64>,
    }

    pub struct AgentRuns {
        pub agent: AgentName,
        pub ready: Tally,
        pub leased: Tally,
        pub waiting: Tally,
        /// In sessions that have not ended.
        pub failed: Tally,
        /// When a worker last asked for this agent, to within 15 seconds. A worker that waits asks every 20.
        pub asked_at: Option<Timestamp>,
    }

    pub struct Tally {
        /// Counting stops at 1,000.
        pub count: u64,
        /// Since when the oldest has had this status.
        pub since: Option<Timestamp>,
    }

    /// How much a session holds.
    pub struct Contents {
        pub session: view::NamedSession,
        pub events: u64,
        pub handoffs: u64,
        pub messages: u64,
        pub runs: u64,
        pub approvals: u64,
        pub delegations: u64,
        pub state_bytes: u64,
    }

    pub struct Retention {
        /// How many sessions ended at least that many days ago.
        pub sessions_to_erase: u64,
    }
}

impl Changes {
    pub fn of(projects: BTreeMap<String, String>) -> Self {
        Self { cursor: super::digest(format!("{projects:?}").as_bytes()), projects }
    }
}
