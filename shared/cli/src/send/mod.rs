//! `baton send`: commands in, answers out. It goes through the queues of `baton dev`, and reads receipts;
//! anywhere else, through the API. Either way, a running engine misses no message.

mod input;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use baton_client::Sender;
use baton_domain::{Answer, CommandId, Envelope, Reason};
use clap::Args;
use serde::Serialize;

use self::input::{Entry, Fault};
use crate::api::{Api, Identity, refusable, stack_dir};
use crate::exit::Exit;
use crate::{StackInfo, print};

const POLL: Duration = Duration::from_millis(40);

#[derive(Args)]
#[command(after_help = r#"Examples:
  baton send commands.jsonl
  baton send --api-url https://api.example.com commands.jsonl  # with BATON_SERVICE_TOKEN set
  baton send < offer.json | jq .body
  echo '{"type":"project.put","projectId":"7d1f0c52-3b6e-4c0a-9f47-5a2e8b1d6c93","payload":{"name":"Shop"}}' | baton send

Exit codes:
  0  every command succeeded
  1  the stack could not be used
  2  the input is wrong, and nothing was sent
  3  every command was answered, and at least one was refused
  4  a command had no answer in time, and those after it were not sent"#)]
pub struct Send {
    /// One JSON command, or one on each line; `-` is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The local stack's folder [env: BATON_DIR] [default: .baton]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// A deployed API, with the token in BATON_SERVICE_TOKEN
    #[arg(long, value_name = "URL", conflicts_with = "dir")]
    api_url: Option<String>,
    /// How long to wait for each answer
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answered<'a> {
    command_id: &'a CommandId,
    #[serde(flatten)]
    answer: Answer,
}

impl Send {
    pub async fn run(self) -> Result<Exit> {
        let entries = match input::read(&self.file) {
            Ok(entries) => entries,
            Err(faults) => return Ok(refuse(&faults)),
        };
        let (api, sender) = self.reach().await?;
        let decisions = input::decisions(&entries);
        if sender.is_none() && !decisions.is_empty() {
            return Ok(refuse(&decisions));
        }

        let mut code = Exit::Success;
        for entry in &entries {
            let (line, id) = (entry.line, &entry.envelope.command_id);
            let patience = Duration::from_secs(self.timeout.into());
            let Ok(answer) =
                tokio::time::timeout(patience, ask(sender.as_ref(), &api, entry)).await
            else {
                eprintln!(
                    "error: line {line}: no answer in {} s, so no later command was sent. It may yet \
                     take effect: send it again with \"commandId\":\"{id}\" to get its answer{}",
                    self.timeout,
                    sender
                        .map(|_| format!(
                            ", or see {}",
                            stack_dir(&self.dir).join("stack.log").display()
                        ))
                        .unwrap_or_default(),
                );
                return Ok(Exit::NoAnswer);
            };
            let answer = answer.with_context(|| format!("line {line} (command {id})"))?;
            if !answer.is_success() {
                let reason = answer.body["reason"].as_str().unwrap_or_default();
                eprintln!("line {line}: refused as {reason}");
                code = Exit::Attention;
            }
            print::json(&Answered { command_id: id, answer })?;
        }
        Ok(code)
    }

    /// The API, and the queues if they can be reached.
    async fn reach(&self) -> Result<(Api, Option<Sender>)> {
        if let Some(url) = &self.api_url {
            return Ok((Api::deployed(url, Identity::Engine)?, None));
        }
        let stack = StackInfo::read(&stack_dir(&self.dir))?;
        let sender = match stack.is_served() {
            true => None,
            false => Some(Sender::new(stack.sqs().await, stack.queues.clone())),
        };
        Ok((Api::local(&stack, Identity::Engine).await?, sender))
    }
}

fn refuse(faults: &[Fault]) -> Exit {
    faults.iter().for_each(|fault| eprintln!("error: {fault}"));
    eprintln!("Nothing was sent.");
    Exit::BadInput
}

async fn ask(sender: Option<&Sender>, api: &Api, entry: &Entry) -> Result<Answer> {
    let Some(sender) = sender else { return api.command(&entry.envelope).await };
    let attempt = sender.send(&entry.envelope).await?;
    let Envelope { project_id, command_id, .. } = &entry.envelope;
    let path = format!("/internal/projects/{project_id}/commands/-");
    let query =
        [("id", command_id.as_str()), ("fingerprint", &entry.fingerprint), ("attempt", &attempt)];
    loop {
        tokio::time::sleep(POLL).await;
        match refusable(api.get(&path, &query).await)? {
            Err(refusal) if refusal.reason == Reason::NotFound => {}
            answer => return Ok(answer?),
        }
    }
}
