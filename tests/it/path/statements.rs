//! How many statements a slice costs, and how Postgres plans them, as `auto_explain` reports it.

use std::collections::BTreeSet;
use std::io::Seek;
use std::sync::Arc;

use baton_domain::{Command, Origin, ProjectId, Queue, Request, SessionId, payload::IdleStep};
use baton_store::Job;
use serde_json::{Value, json};
use tracing::instrument::WithSubscriber;
use uuid::Uuid;

use super::offer;
use crate::support::{DEVELOPER, LEASE, OWNER, World, deadline, offer_to, ok};

/// The store's connections will send each statement's plan as a notice, which sqlx logs.
async fn explaining(nested_statements: &str) -> World {
    let world = World::empty().await;
    for (setting, value) in [
        ("session_preload_libraries", "auto_explain"),
        ("auto_explain.log_min_duration", "0"),
        ("auto_explain.log_level", "notice"),
        ("auto_explain.log_format", "json"),
        ("auto_explain.log_nested_statements", nested_statements),
    ] {
        world.database.set(setting, value).await;
    }
    world
}

async fn plans<T>(work: impl Future<Output = T>) -> (Vec<Value>, T) {
    let mut log = Arc::new(tempfile::tempfile().unwrap());
    let logger = tracing_subscriber::fmt().json().with_env_filter("sqlx::postgres::notice");
    let result = work.with_subscriber(logger.with_writer(log.clone()).finish()).await;
    log.rewind().unwrap();
    let plan = |line: &str| {
        let line: Value = line.parse().unwrap();
        line["fields"]["message"].as_str()?.split_once("plan:")?.1.parse().ok()
    };
    (std::io::read_to_string(log).unwrap().lines().filter_map(plan).collect(), result)
}

#[tokio::test]
async fn a_batch_of_ten_takes_as_many_statements_as_a_batch_of_one() {
    let world = explaining("off").await.populated().await;
    let batch: Vec<_> =
        (0..11).map(|i| format!("a-{i}")).map(|to| offer(&world, &to, &to, "a")).collect();
    // A connection's first use of a statement may look up types.
    world.offer("criativo", "po").await;

    let (one, ()) = plans(world.consume(Queue::Offer, &batch[..1])).await;
    let (ten, ()) = plans(world.consume(Queue::Offer, &batch[1..])).await;
    assert_eq!((one.len(), ten.len()), (5, 5));
}

#[tokio::test]
async fn batches_of_any_mix_share_their_statements() {
    let world = explaining("off").await.populated().await;
    let statements = async |kinds: &[&str]| {
        let batch = kinds.iter().map(|&kind| {
            let payload = match kind {
                "story.put" => json!({"storyId": Uuid::new_v4(), "title": "A story", "businessRuleIds": []}),
                "event.append" => {
                    json!({"type": "agent.message", "actorKind": "agent", "actorId": "po", "payload": {}})
                }
                _ => json!({"provider": "local"}),
            };
            Request::decode(&world.command(kind, payload).to_string(), world.clock.now()).unwrap()
        });
        let batch = Vec::from_iter(batch.map(Job::from));
        let (plans, outcomes) = plans(world.store.run(&batch, deadline())).await;
        assert!(outcomes.iter().all(|it| it.as_ref().unwrap().answer.status < 300), "{outcomes:?}");
        Vec::from_iter(plans.iter().map(|it| it["Query Text"].to_string()))
    };
    statements(&["story.put", "event.append", "repository.put"]).await;

    let one_mix = statements(&["story.put", "event.append"]).await;
    assert!(one_mix.iter().any(|it| it.contains("insert into stories")), "{one_mix:?}");
    assert_eq!(statements(&["event.append", "repository.put"]).await, one_mix);
}

/// Takes every kind of row through its life.
async fn a_bit_of_everything(world: World) -> World {
    let world = world.populated().await;
    // So that the next command finds its group behind.
    world.outlet.set_failing(true);
    world.consume(Queue::Offer, &[offer(&world, "g", "staff", "a")]).await;
    world.outlet.set_failing(false);
    let replayed =
        world.command("handoff.offer", json!({"fromAgent": "po", "toAgent": "staff"})).to_string();
    let replayed = Request {
        origin: Origin::Replay,
        ..Request::decode(&replayed, world.clock.now()).unwrap()
    };
    world.store.run_one(&replayed.into(), deadline()).await.unwrap();
    world.cover_backlog().await;
    for (artifact, context) in
        [(None, Some(json!({"n": 1}))), (Some("b"), Some(json!({"n": 2}))), (None, None)]
    {
        let offer = json!({"fromAgent": "po", "toAgent": "staff", "artifactId": artifact, "context": context});
        ok(world.ask("handoff.offer", offer).await);
    }
    for (kind, payload) in [
        ("project.put", json!({"name": "Renamed"})),
        ("member.put", json!({"userId": "viewer", "role": "owner"})),
        ("repository.put", json!({"hasGitConnection": false})),
    ] {
        ok(world.ask(kind, payload).await);
    }
    a_bit_of_every_area_command(&world).await;
    let handoff = world.offer("po", "arquiteto").await;
    world.settle().await;
    for (kind, payload) in [
        ("story.put", json!({"storyId": "s-1", "title": "Renamed", "businessRuleIds": []})),
        ("agent.activate", json!({"agent": "criativo", "userId": DEVELOPER})),
        ("handoff.complete", json!({"handoffId": handoff})),
        ("agent.release", json!({"agent": "arquiteto"})),
        ("session.put", json!({"createdBy": DEVELOPER, "status": "closed"})),
    ] {
        ok(world.ask(kind, payload).await);
    }
    under_session_scope(world).await
}

async fn under_session_scope(mut world: World) -> World {
    world.project = world.add_project().await;
    let rule =
        json!({"fromAgent": "po", "toAgent": "staff", "conditions": [{"artifactExists": "plan"}]});
    ok(world.user(OWNER).put("P/settings", json!({"autoAccept": [rule]})).await);
    ok(world.ask("policy.put", json!({"scope": "session", "closeIdleAfterSeconds": 1})).await);
    world.session = world.resolve("thread_1").await;
    a_bit_of_every_area_command(&world).await;
    world.offer("po", "staff").await;
    ok(world.user(OWNER).post("S/agents/arquiteto/handoff-infra", Value::Null).await);
    let idle = Command::CloseIdle(IdleStep { seq: 0, since: world.clock.now() });
    let idle = Request::step(
        world.session.into(),
        ProjectId(world.project),
        SessionId(world.session),
        idle,
        world.clock.now(),
    );
    world.store.run_one(&idle.into(), deadline()).await.unwrap();
    ok(world.ask("session.put", json!({"createdBy": DEVELOPER, "status": "closed"})).await);
    with_runs(world).await
}

async fn with_runs(mut world: World) -> World {
    world.project = world.add_project().await;
    world.open_desk().await;
    let token = world.token("worker", &["triage"]).await;
    let (message, worker) = (world.say("Hello").await, token["token"].as_str().unwrap());
    let claim = json!({"agents": ["triage"], "worker": "w-1"});
    let run =
        ok(world.nobody().bearer(worker).post("IP/runs/claim", claim).await)["items"][0].take();
    let progress = json!({"checkpoint": 1, "effects": {"mail": {"status": "done"}}});
    for _ in 0..2 {
        ok(world.on_run(&run, "heartbeat", progress.clone()).await);
    }
    ok(world.on_run(&run, "fail", json!({"error": "Broken", "retry": false})).await);
    ok(world.on_run(&run, "retry", json!({"fresh": true})).await);
    world.claim().await;
    world.clock.advance(LEASE);
    let mut finish = offer_to("billing");
    finish["state"] = json!(["Hello"]);
    let finished = ok(world.on_run(&world.claim().await, "finish", finish).await);
    ok(world.accept(&finished["answers"][0]["id"]).await);

    let task =
        json!({"type": "delegation.open", "payload": {"subagent": "ledger", "task": "Look"}});
    let suspend = json!({"commands": [task], "claimNext": ["ledger"]});
    let member = ok(world.on_run(&world.claim().await, "suspend", suspend).await)["next"].take();
    ok(world.on_run(&member, "finish", json!({"output": 1})).await);
    ok(world.on_run(&world.claim().await, "finish", json!({"state": ["Hello", "Hi"]})).await);
    world.message(&message).await;
    world.say("Again").await;
    world.rule(json!([{"name": "Any", "on": "handoff", "then": "accept"}])).await;
    ok(world.on_run(&world.claim().await, "finish", offer_to("refunds")).await);
    let asked = world.ask_refund(&world.claim().await, 250).await;
    ok(world.decide(DEVELOPER, &asked, "approve", Value::Null).await);
    ok(world.on_run(&world.claim().await, "cancel", json!({})).await);
    let revoke = format!("P/tokens/{}/revoke", token["id"].as_str().unwrap());
    ok(world.user(OWNER).post(&revoke, Value::Null).await);
    world
}

async fn a_bit_of_every_area_command(world: &World) {
    let (owner, handoff) = (world.user(OWNER), world.qa_at_work(100).await);
    let mut task = world.delegate(&handoff, 10).await;
    for decision in ["redistribuir", "bloquear"] {
        ok(world.ask("delegation.spend", json!({"delegationId": task, "micros": 11})).await);
        let decide = json!({"delegationId": task, "leadAgent": "qa", "decision": decision});
        task = ok(world.ask("area.decide", decide).await)["replacement"]["id"].take();
    }
    ok(owner.post("P/agent-areas/qa/unblock", Value::Null).await);
    ok(world.send(&world.result(&world.delegate(&handoff, 10).await)).await);
    ok(world.send(&world.verdict(&handoff)).await);
    let failure = json!({"area": "qa", "leadAgent": "qa", "subagent": "qa-automacao", "status": "failed",
        "failureOrigin": "infra", "failureReason": "Down"});
    ok(world.ask("delegation.record", failure).await);
    let idea = json!({"fromAgent": "po", "key": "docs", "lead": "writer", "members": []});
    let idea = ok(world.ask("area.propose", idea).await);
    let approve = format!("P/area-proposals/{}/approve", idea["id"].as_str().unwrap());
    ok(owner.post(&approve, Value::Null).await);
}

/// Each read of a table in a plan, as `index(the columns that narrow it)`.
fn scans(node: &Value, found: &mut BTreeSet<String>) {
    let kind = node["Node Type"].as_str().unwrap();
    let is_scan = kind.ends_with("Scan") && kind != "Tid Scan";
    if let Some(table) =
        node["Relation Name"].as_str().filter(|it| is_scan && !it.starts_with("pg_"))
    {
        let conditions = node["Index Cond"].as_str().unwrap_or_default().split(" AND ");
        let columns: Vec<_> =
            conditions.filter_map(|it| it.trim_matches('(').split([' ', '(']).next()).collect();
        let index = node["Index Name"].as_str().unwrap_or(table);
        found.insert(format!("{index}({})", columns.join(", ")));
    }
    node["Plans"].as_array().into_iter().flatten().for_each(|child| scans(child, found));
}

/// The reads whose cost does not grow with the history, or with the number of projects.
const BY_KEY: &[&str] = &[
    "agent_areas_pkey(project_id)",
    "agent_areas_pkey(project_id, key)",
    "agent_is_in_one_area(project_id)",
    "approvals_by_run(run_id)",
    "approvals_by_session(session_id, status)",
    "approvals_pkey(id)",
    "area_ledgers_pkey(project_id)",
    "area_ledgers_pkey(project_id, area)",
    "area_proposals_pkey(project_id, id)",
    "artifact_types_pkey(project_id, name)",
    "business_rules_pkey(project_id, id)",
    "citations_pkey(project_id, rule_id)",
    "citations_pkey(project_id, rule_id, story_id)",
    "delegations_by_handoff(handoff_id)",
    "delegations_pkey(id)",
    "handoffs_by_destination(project_id, status, to_agent)",
    "handoffs_by_session(session_id)",
    "handoffs_pkey(id)",
    // For the latest.
    "handoffs_by_sending(project_id, to_agent)",
    "members_by_user(user_id, project_id)",
    "members_pkey(project_id)",
    "members_pkey(project_id, user_id)",
    "delegations_by_session(session_id)",
    "offer_requests_pkey(project_id, agent, session_id)",
    "open_sessions_by_key(key, project_id)",
    "pending_by_session(session_id)",
    "pending_by_session(session_id, to_agent)",
    "session_artifacts_pkey(project_id, name)",
    "session_artifacts_pkey(project_id, name, session_id)",
    "outbox_by_group(message_group, queue)",
    "outbox_pkey(id)",
    // For the latest.
    "policy_revisions_pkey(project_id)",
    "presences_by_session(session_id)",
    // For any one row, when the scope is to change.
    "presences_pkey(project_id)",
    "presences_pkey(project_id, agent)",
    "presences_pkey(project_id, agent, session_id)",
    "projects_pkey(id)",
    "receipts_pkey(project_id, sender, command_id)",
    "rejections(likeness)",
    "rejections_by_artifact(likeness)",
    "rejections_by_both(likeness)",
    "rejections_by_context(likeness)",
    "repositories_pkey(project_id)",
    "sessions_pkey(id)",
    "rule_counts_pkey(project_id)",
    "stories_pkey(project_id, id)",
    "delegations_by_run(run_id)",
    "documents_pkey(session_id, owner)",
    "journals_pkey(run_id)",
    "live_runs(session_id)",
    "messages_pkey(id)",
    "open_messages(session_id)",
    "runs_by_session(session_id)",
    // For any one that is live, when the scope is to change.
    "runs_by_status(project_id, status)",
    "runs_pkey(id)",
    "runs_to_take(project_id, agent, pin, ready_at)",
    "tombstones_pkey(project_id, session_id)",
    "tokens_hash_key(hash)",
    "tokens_pkey(project_id, id)",
];

/// A plan is cached, so one that is made on small tables must suit large ones.
#[tokio::test]
async fn plans_made_on_small_tables_look_every_row_up_by_key() {
    let mut world = explaining("on").await;
    let mut unbounded = Vec::new();
    for (tables, prepare) in [("new", "select"), ("known to be small", "vacuum analyze")] {
        world.database.execute(prepare).await;
        let made;
        (made, world) = plans(a_bit_of_everything(world)).await;
        unbounded.extend(not_by_key(&made).map(|scan| (tables, scan)));
    }
    drop(world);

    let world = explaining("on").await;
    world.database.execute("vacuum analyze").await;
    let (made, _) = plans(a_bit_of_everything(world)).await;
    unbounded.extend(not_by_key(&made).map(|scan| ("known to be empty", scan)));
    assert_eq!(unbounded, []);
}

#[tokio::test]
async fn erasure_reads_no_other_projects_messages() {
    let world = explaining("on").await.populated().await;
    let owner = world.user(OWNER);
    ok(owner.post("S/transition", json!({"status": "closed"})).await);
    let (made, erased) = plans(owner.post("S/erase", json!({}))).await;
    ok(erased);
    let mut found = BTreeSet::new();
    made.iter().for_each(|plan| scans(&plan["Plan"], &mut found));
    found.retain(|it| it.starts_with("outbox") && !BY_KEY.contains(&it.as_str()));
    assert_eq!(Vec::from_iter(found), [r#"outbox_by_project("left")"#]);
}

fn not_by_key(plans: &[Value]) -> impl Iterator<Item = String> {
    let mut found = BTreeSet::new();
    plans.iter().for_each(|plan| scans(&plan["Plan"], &mut found));
    assert!(found.contains("handoffs_pkey(id)"), "the plans were not read: {found:?}");
    found.into_iter().filter(|scan| !BY_KEY.contains(&scan.as_str()))
}

#[tokio::test]
async fn no_count_of_failed_runs_reads_those_of_sessions_that_ended_before_the_last_sweep() {
    let mut world = explaining("off").await;
    world.database.set("auto_explain.log_analyze", "on").await;
    world = world.populated().await;
    world.open_desk().await;
    for key in ["a", "b", "c", "open"] {
        world.session = world.resolve(key).await;
        world.say("Hello").await;
        let failure = json!({"error": "Broken", "retry": false});
        ok(world.on_run(&world.claim().await, "fail", failure).await);
        if key != "open" {
            ok(world.user(OWNER).post("S/transition", json!({"status": "closed"})).await);
        }
    }
    for rows_read in [4, 1] {
        let (plans, counts) = plans(async {
            let by_agent = ok(world.user(OWNER).get("P/runs/by-agent").await);
            let in_all = world.store.arrears().await.unwrap().runs.failed;
            let triage = by_agent.as_array().unwrap().iter().find(|it| it["agent"] == "triage");
            json!([triage.unwrap()["failed"]["count"], in_all])
        })
        .await;
        assert_eq!(counts, json!([1, 1]));
        let mut nodes = Vec::from_iter(plans.iter().map(|it| &it["Plan"]));
        let mut read = Vec::new();
        while let Some(node) = nodes.pop() {
            nodes.extend(node["Plans"].as_array().into_iter().flatten());
            let count = |key| node[key].as_f64().unwrap_or_default() as u32;
            if node["Index Name"] == "failed_runs" {
                read.push(count("Actual Rows") + count("Rows Removed by Filter"));
            }
        }
        assert_eq!(read, [rows_read; 2]);
        world.sweep().await;
    }
}
