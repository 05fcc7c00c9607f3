//! A world with a webhook, whose rounds go out when the test says.

use std::{ops::Deref, time::Duration};

use baton_domain::Answer;
use baton_http::{Api, ServiceTokens};
use baton_store::Clock;
use baton_webhooks::{Round, Sender, system_lookup};
use serde_json::{Value, json};

use crate::rig::Receiver;
use crate::support::{OWNER, World, id_of, ok};

pub const CONSOLE: &str = "https://baton.example/console/";

pub struct Hooked {
    pub world: World,
    pub receiver: Receiver,
    pub webhook: Value,
    pub sender: Sender,
}

impl Deref for Hooked {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Hooked {
    pub async fn new(options: Value) -> Self {
        Self::of(World::at(Clock::system().now()).await.populated().await, options).await
    }

    pub async fn of(world: World, mut options: Value) -> Self {
        let receiver = Receiver::start().await;
        options["url"] = receiver.url().into();
        let webhook = ok(create(&world, options).await);
        Self { world, receiver, webhook, sender: Sender::new(true, system_lookup()).unwrap() }
    }

    pub async fn begin(&self) -> Vec<Round> {
        let (due, mut rounds) = (self.store.due_webhooks().await.unwrap(), Vec::new());
        baton_worker::dispatch(&self.store, due, CONSOLE, |round| rounds.push(round))
            .await
            .unwrap();
        rounds
    }

    pub async fn finish(&self, round: &Round) {
        self.store.settle_round(&self.sender.send(round, self.clock.now()).await).await.unwrap();
    }

    /// Until nothing is due.
    pub async fn deliver(&self) {
        while !self.store.due_webhooks().await.unwrap().is_empty() {
            for round in self.begin().await {
                self.finish(&round).await;
            }
        }
    }

    pub async fn deliver_after(&self, wait: Duration) {
        self.clock.advance(wait);
        self.deliver().await;
    }

    pub async fn act(&self, action: &str) -> Value {
        let path = format!("P/webhooks/{}/{action}", id_of(&self.webhook));
        ok(self.user(OWNER).post(&path, json!({})).await)
    }

    pub async fn shown(&self) -> Value {
        self.user(OWNER).page("P/webhooks").await.0.remove(0)
    }

    /// Newest first.
    pub async fn deliveries(&self) -> Vec<Value> {
        self.user(OWNER).page(&format!("P/webhooks/{}/deliveries", id_of(&self.webhook))).await.0
    }

    /// The text of each note that has come since the last call, sorted.
    pub fn heard(&self) -> Vec<i64> {
        let posts = self.receiver.take();
        let mut texts = Vec::from_iter(
            posts.iter().map(|it| it.json()["data"]["payload"]["text"].as_i64().unwrap()),
        );
        texts.sort_unstable();
        texts
    }
}

/// Through an API that allows private addresses.
pub async fn create(world: &World, body: Value) -> Answer {
    let mut api = Api::new(world.store.clone(), ServiceTokens::new(async || Ok(String::new())));
    api.allows_private_webhooks = true;
    world
        .visit(api)
        .claims(json!({"sub": OWNER, "token_use": "access"}))
        .post("P/webhooks", body)
        .await
}
