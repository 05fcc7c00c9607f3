//! Webhooks, between two queues. The dispatcher has the database and no way out, and the sender the reverse.
//!
//! Whatever is lost on the way is sent again when its round's lease ends. A round holds its webhook's URL,
//! so no body is logged, nor a parser's error, which could quote one.

use std::time::Duration;

use anyhow::{Result, anyhow};
use aws_lambda_events::sqs::SqsEvent;
use aws_sdk_sqs::{Client, error::DisplayErrorContext, types::DeleteMessageBatchRequestEntry};
use baton_domain::{ProjectId, Report, WebhookId, sqs_safe};
use baton_store::{Clock, Failure, Store};
use baton_webhooks::{Round, Sender};
use baton_worker::dispatch;
use futures::{StreamExt, channel::mpsc, future::join};
use serde::Serialize;
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::outlet::MESSAGE_BYTES;

/// For one turn of the dispatcher.
const PATIENCE: Duration = Duration::from_secs(20);
/// No turn begins with less time left, since one that is cut short can lose a round.
const LAST_TURN: Duration = Duration::from_secs(3);
/// The most that SQS gives at once.
const REPORTS: usize = 10;
/// The most that a turn begins.
const ROUNDS: usize = 10;
/// From the start of a turn that failed to the next.
const AFTER_A_FAILURE: Duration = Duration::from_secs(1);

pub struct Dispatcher {
    pub store: Store,
    pub sqs: Client,
    pub rounds_url: String,
    pub reports_url: String,
    pub console_url: String,
}

impl Dispatcher {
    /// Works until `deadline`, or until there is no webhook. It goes on after a failure, and gives the last at the end.
    pub async fn run(&self, deadline: Instant) -> Result<()> {
        let (mut ending, mut due) = (Ok(()), Vec::new());
        loop {
            let began = Instant::now();
            let turn = async {
                if due.is_empty() && !self.store.has_webhooks().await? {
                    return Ok(false);
                }
                self.turn(&mut due).await.map(|()| true)
            };
            let turn = timeout_at(deadline.min(began + PATIENCE), turn).await;
            match turn.unwrap_or_else(|_| Err(Failure::OutOfTime.into())) {
                Ok(true) => {}
                Ok(false) => return ending,
                Err(error) => {
                    tracing::warn!(%error, "webhooks are held up");
                    ending = Err(error);
                    sleep_until(deadline.min(began + AFTER_A_FAILURE)).await;
                }
            }
            if Instant::now() + LAST_TURN > deadline {
                return ending;
            }
        }
    }

    /// Begins a few of `due`, and only once the reports are read: with many webhooks, leases would otherwise
    /// end before their reports were read, and the same rounds would go out for ever.
    async fn turn(&self, due: &mut Vec<(ProjectId, WebhookId)>) -> Result<()> {
        let settled = self.settle_reports(due.is_empty().into()).await;
        // A read that does not wait asks only some of SQS's servers, so any report may mean that more wait.
        if settled.as_ref().is_ok_and(|&came| came == REPORTS || came > 0 && !due.is_empty()) {
            return Ok(());
        }
        if due.is_empty() {
            *due = self.store.due_webhooks().await?;
        }
        let begun = self.begin_rounds(due.split_off(due.len().saturating_sub(ROUNDS))).await;
        settled.and(begun)
    }

    /// Each leaves while the next is begun.
    async fn begin_rounds(&self, due: Vec<(ProjectId, WebhookId)>) -> Result<()> {
        let (begun, rounds) = mpsc::unbounded();
        let begin = dispatch(&self.store, due, &self.console_url, move |round| {
            let _ = begun.unbounded_send(round);
        });
        let sends =
            rounds.map(async |round| put(&self.sqs, &self.rounds_url, fitted(round)?).await);
        let (begun, sent) = join(begin, sends.buffer_unordered(ROUNDS).collect::<Vec<_>>()).await;
        begun?;
        sent.into_iter().collect()
    }

    /// Says how many came. One that cannot be settled stays on its queue, and holds up no other.
    async fn settle_reports(&self, wait_seconds: i32) -> Result<usize> {
        let call = self.sqs.receive_message().queue_url(&self.reports_url);
        let call = call.max_number_of_messages(REPORTS as i32).wait_time_seconds(wait_seconds);
        let messages = call.send().await.map_err(described)?.messages.unwrap_or_default();
        let (mut done, mut ending) = (Vec::new(), Ok(messages.len()));
        for message in messages {
            match serde_json::from_str::<Report>(message.body().unwrap_or_default()) {
                Ok(report) => {
                    if let Err(failure) = self.store.settle_round(&report).await {
                        ending = Err(failure.into());
                        continue;
                    }
                }
                Err(_) => ending = Err(anyhow!("a report cannot be read")),
            }
            let entry = DeleteMessageBatchRequestEntry::builder().id(done.len().to_string());
            done.push(entry.set_receipt_handle(message.receipt_handle).build()?);
        }
        if !done.is_empty() {
            let call = self.sqs.delete_message_batch().queue_url(&self.reports_url);
            call.set_entries(Some(done)).send().await.map_err(described)?;
        }
        ending
    }
}

/// Sends the round that an event brings, and puts its report on the queue at `reports_url`.
pub async fn send(sender: &Sender, sqs: &Client, reports_url: &str, event: SqsEvent) -> Result<()> {
    for message in event.records {
        let round: Round = serde_json::from_str(&message.body.unwrap_or_default())
            .map_err(|_| anyhow!("a round cannot be read"))?;
        let report = sender.send(&round, Clock::system().now()).await;
        let taken = report.responses.iter().filter(|(_, it)| it.is_success()).count();
        tracing::info!(webhook = %round.id.webhook_id, tried = report.responses.len(), taken, "a round was sent");
        put(sqs, reports_url, encoded(&report)?).await?;
    }
    Ok(())
}

/// Escapes, and Slack's messages, can make a round far larger than its items. What is left out stays due.
fn fitted(mut round: Round) -> Result<String> {
    loop {
        let body = encoded(&round)?;
        if body.len() <= MESSAGE_BYTES || round.requests.len() < 2 {
            return Ok(body);
        }
        round.requests.truncate(round.requests.len() / 2);
    }
}

fn encoded(message: &impl Serialize) -> Result<String> {
    Ok(sqs_safe(serde_json::to_string(message)?))
}

async fn put(sqs: &Client, url: &str, body: String) -> Result<()> {
    sqs.send_message().queue_url(url).message_body(body).send().await.map(drop).map_err(described)
}

fn described(error: impl std::error::Error) -> anyhow::Error {
    anyhow!("{}", DisplayErrorContext(error))
}
