//! Sends each webhook's rounds, as a task of their own.

use std::{sync::Arc, time::Duration};

use baton_store::{Bell, Store, Topic};
use baton_webhooks::{Round, Sender};
use baton_worker::dispatch;
use tokio::{task::JoinSet, time::timeout};

/// For what is asked of the database.
const PATIENCE: Duration = Duration::from_secs(20);

/// Ends once the bell is closed and its rounds have.
pub async fn deliver(store: Store, bell: Arc<Bell>, sender: Sender, console_url: String) {
    let (line, mut rounds) = (bell.line(None, vec![Topic::Webhooks]), JoinSet::new());
    loop {
        tokio::select! {
            biased;
            () = bell.closed() => break,
            Some(_) = rounds.join_next() => while rounds.try_join_next().is_some() {},
            // The relay rings again for as long as one is due.
            turn = line.turn() => turn.found_nothing(),
        }
        let spawn = |round| drop(rounds.spawn(send(store.clone(), sender.clone(), round)));
        let begin =
            async { dispatch(&store, store.due_webhooks().await?, &console_url, spawn).await };
        if !matches!(timeout(PATIENCE, begin).await, Ok(Ok(()))) {
            tracing::warn!("the webhooks that are due could not all be read");
        }
    }
    while rounds.join_next().await.is_some() {}
}

async fn send(store: Store, sender: Sender, round: Round) {
    let report = sender.send(&round, store.now()).await;
    if !matches!(timeout(PATIENCE, store.settle_round(&report)).await, Ok(Ok(()))) {
        tracing::warn!(webhook = %round.id.webhook_id, "a round was not recorded, and will be sent again");
    }
}
