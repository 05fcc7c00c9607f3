//! The rounds that webhooks have to send, for whatever can reach their receivers.

use baton_domain::{ProjectId, WebhookId};
use baton_store::{Failure, Store};
use baton_webhooks::Round;

/// Begins a round of each of `webhooks` that has one due, and hands it to `send`. One that fails holds up
/// no other, and the last failure is given at the end.
pub async fn dispatch(
    store: &Store,
    webhooks: Vec<(ProjectId, WebhookId)>,
    console_url: &str,
    mut send: impl FnMut(Round),
) -> Result<(), Failure> {
    let mut ending = Ok(());
    for (project, webhook) in webhooks {
        match store.begin_round(project, webhook).await {
            Ok(due) => due.iter().for_each(|due| send(Round::of(due, console_url))),
            Err(error) => {
                tracing::warn!(%project, %webhook, %error, "a webhook's round was not begun");
                ending = Err(error);
            }
        }
    }
    ending
}
