//! The same commands, and every read, in a large project and in one a tenth of its size, through `baton serve`.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    Lab, load,
    pairs::{Times, compare, worst},
    served::{Client, Served, claim_of, hand_off},
};

/// Handoffs of a team, or sessions of a desk.
const SIZE: u32 = 100_000;
/// The one read that is timed apart, since it would leave the others few rounds and a cold cache.
const AUDIT: &str = "verify";

pub async fn measure(lab: &Lab) -> Result<Value> {
    let teams = [Scene::team(lab, SIZE / 10).await?, Scene::team(lab, SIZE).await?];
    let mut team = compare(lab, &teams, a_teams_work).await?;
    team.extend(compare(lab, &teams, an_audit).await?);
    drop(teams);
    let desks = [Scene::desk(lab, SIZE / 10).await?, Scene::desk(lab, SIZE).await?];
    let mut desk = compare(lab, &desks, a_customers_turn).await?;
    desk.extend(compare(lab, &desks, an_audit).await?);
    Ok(
        json!({"growth": worst(team.values().chain(desk.values())), "growth_of": {"team": team, "desk": desk}}),
    )
}

struct Scene {
    client: Client,
    size: u32,
    _served: Served,
}

impl Scene {
    async fn team(lab: &Lab, size: u32) -> Result<Self> {
        let url = lab.database(&format!("team_{size}")).await?;
        let served = Served::on(&url).await?;
        let mut client = Client::of(&served.info).await?;
        client.keep("sessionId", &client.call("openSession", json!({})).await?);
        let settings =
            json!({"name": "Bench", "settings": {"loopGuard": {"maxHandoffs": u16::MAX}}});
        client.call("enginePutProject", settings).await?;
        client.call("enginePutRepository", json!({"provider": "local"})).await?;
        Self { client, size, _served: served }.filled(&url, include_str!("../history.sql")).await
    }

    async fn desk(lab: &Lab, size: u32) -> Result<Self> {
        let url = lab.database(&format!("desk_{size}")).await?;
        let served = Served::on(&url).await?;
        let client = Client::of_a_desk(&served.info, json!([])).await?;
        Self { client, size, _served: served }.filled(&url, include_str!("../crowd.sql")).await
    }

    async fn filled(self, url: &str, rows: &str) -> Result<Self> {
        let rows = rows.replace("{size}", &self.size.to_string());
        let rows = self
            .client
            .ids
            .iter()
            .fold(rows, |rows, (name, id)| rows.replace(&format!("{{{name}}}"), id));
        load(url, &rows).await.map(|()| self)
    }
}

/// A client that times its calls.
struct Timed(Client, Times);

impl Timed {
    /// After a space, `name` may go on to say which use of the operation this is.
    async fn call(&mut self, name: &str, fields: Value) -> Result<Value> {
        let (operation, start) = (name.split(' ').next().unwrap_or(name), Instant::now());
        let answer = self.0.call(operation, fields).await?;
        self.1.push((name.into(), start.elapsed()));
        Ok(answer)
    }

    /// Has later paths name what it makes.
    async fn make(&mut self, parameter: &'static str, name: &str, fields: Value) -> Result<Value> {
        let made = self.call(name, fields).await?;
        self.0.keep(parameter, &made);
        Ok(made)
    }

    async fn every_read(&mut self) -> Result<()> {
        for (read, query) in self.0.reads().into_iter().filter(|(read, _)| read != AUDIT) {
            self.call(&read, query).await?;
        }
        Ok(())
    }

    /// Gives its lease.
    async fn claim(&mut self, agent: &str) -> Result<Value> {
        let mut run = self.call("engineClaimRuns", claim_of(agent)).await?["items"][0].take();
        self.0.keep("runId", &run);
        Ok(run["lease"].take())
    }
}

/// A page that holds all of a team's sessions, since in a shorter one the long session would come and go by its random id.
async fn an_audit(scene: &Scene) -> Result<Times> {
    let mut it = Timed(scene.client.clone(), Times::new());
    it.call(AUDIT, json!({"limit": 100})).await?;
    Ok(it.1)
}

/// It leaves the project ready for the next time.
async fn a_teams_work(scene: &Scene) -> Result<Times> {
    let (mut it, new) = (Timed(scene.client.clone(), Times::new()), Uuid::new_v4());
    let offer = json!({"fromAgent": "criativo", "toAgent": "po", "artifactId": new});
    it.make("handoffId", "engineOffer", offer).await?;
    it.call("rejectHandoff", json!({"reason": "Not yet"})).await?;
    let offer = json!({"fromAgent": "criativo", "toAgent": "po", "context": {"order": new}});
    it.make("handoffId", "engineOffer with a context", offer).await?;
    it.call("engineWithdraw", json!({})).await?;
    it.make(
        "handoffId",
        "engineOffer with nothing",
        json!({"fromAgent": "staff", "toAgent": "po"}),
    )
    .await?;
    it.every_read().await?;
    it.call("listEvents halfway", json!({"afterSeq": scene.size * 5 / 2})).await?;
    it.call("listHandoffs that wait", json!({"status": "offered"})).await?;
    it.call("acceptHandoff", json!({})).await?;
    it.call("engineComplete", json!({})).await?;

    let rule = json!({"type": "artifact.business_rule", "actorKind": "agent", "actorId": "po", "payload": {"title": "A rule"}});
    let rule = it.make("storyId", "engineAppendEvent", rule).await?;
    it.call("enginePutStory", json!({"title": "A story", "businessRuleIds": [rule["id"]]})).await?;
    let offer = json!({"fromAgent": "po", "toAgent": "arquiteto"});
    let offer = it.call("engineOffer that a rule accepts", offer).await?;
    ensure!(offer["status"] == "accepted", "the rule declined: {offer}");
    for agent in ["po", "arquiteto"] {
        it.0.ids.insert("agent", agent.into());
        it.call("engineRelease", json!({})).await?;
    }
    Ok(it.1)
}

/// The customer's session is erased at the end, so the number of sessions stays.
async fn a_customers_turn(scene: &Scene) -> Result<Times> {
    let mut it = Timed(scene.client.clone(), Times::new());
    let key = format!("thread_{}", &Uuid::new_v4().simple().to_string()[..12]);
    it.make("sessionId", "engineResolveSession", json!({"key": key})).await?;
    it.make("messageId", "engineSendMessage", json!({"content": "Hello"})).await?;
    let lease = it.claim("triage").await?;
    it.call("engineHeartbeat", json!({"lease": lease, "checkpoint": 1})).await?;
    let refund = json!({"key": "1", "action": "refund", "arguments": {"amount": 480}});
    let asked = it.call("engineSuspendRun", json!({"lease": lease, "approvals": [refund]})).await?;
    it.0.keep("approvalId", &asked["approvals"][0]);
    it.call("approveAction", json!({})).await?;
    let mut ending = hand_off();
    ending["lease"] = it.claim("triage").await?;
    let finished = it.call("engineFinishRun with an offer", ending).await?;
    it.0.keep("handoffId", &finished["answers"][0]);

    it.every_read().await?;
    it.call("listHandoffs that wait", json!({"actionable": true})).await?;
    let found = it.call("searchSessions by key", json!({"q": key})).await?;
    ensure!(found["items"][0]["key"] == key, "the search missed: {found}");
    it.call("acceptHandoff", json!({})).await?;
    let lease = it.claim("billing").await?;
    it.call("engineFinishRun", json!({"lease": lease, "output": "Refunded"})).await?;
    it.call("transitionSession", json!({"status": "closed"})).await?;
    it.call("eraseSession", json!({})).await?;
    Ok(it.1)
}
