//! One set of scenarios, with nothing but HTTP and the command line, on both runtimes.

use std::path::Path;

use baton_cli::Stack;
use serde_json::{Value, json};
use sqlx::{Connection, Executor, PgConnection};
use uuid::Uuid;

use super::{Desk, Served, Site, baton, process::run, site::answer};
use crate::support::{ending, id_of, ok};

#[tokio::test]
async fn hold_on_one_process() {
    let served = Served::start(&["--sample-users"]).await;
    play(&served.site, served.folder.path()).await;
}

/// On a stack of its own, because they must be the one reader of `engine`.
#[tokio::test]
async fn hold_on_the_functions() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let stack = Stack::start(crate::deployed::options(folder.path()), |_| {}).await.unwrap();
    play(&Site::of(stack.info().clone()), folder.path()).await;
}

async fn play(site: &Site, dir: &Path) {
    a_command_takes_effect_once_and_a_persons_decision_is_not_the_engines(site).await;
    instructions_come_in_order_and_wait_behind_one_that_is_not_acknowledged(site).await;
    a_conversation_passes_through_a_person_to_a_waiting_worker(site).await;
    a_revoked_token_ends_its_wait_with_no_run(site).await;
    a_step_that_cannot_succeed_is_parked_and_replayed(site, dir).await;
    send_needs_only_an_address_and_the_service_token(site, dir).await;
    site.assert_verified().await;
}

async fn a_command_takes_effect_once_and_a_persons_decision_is_not_the_engines(site: &Site) {
    let (project, session) = site.session().await;
    let envelope = json!({
        "v": 1, "commandId": "offer-1", "type": "handoff.offer", "projectId": project, "sessionId": session,
        "payload": {"fromAgent": "po", "toAgent": "arquiteto"},
    });
    let send = async |field: &str, value: Value| {
        let mut envelope = envelope.clone();
        envelope[field] = value;
        site.call("POST /internal/commands", envelope).await
    };
    let first = ok(send("reply", true.into()).await);
    assert_eq!(first["aceiteAutomatico"]["motivo"], "sem_regras_de_negocio");
    assert_eq!(ok(send("reply", false.into()).await), first);
    for (field, value, refusal) in [
        ("payload", json!({"fromAgent": "po", "toAgent": "qa"}), (409, "command_id_reused")),
        ("v", json!(2), (400, "invalid_request")),
        ("commandId", Value::Null, (400, "invalid_request")),
        ("type", json!("step.activate"), (400, "invalid_request")),
        ("type", json!("token.create"), (400, "invalid_request")),
        ("type", json!("agent.activate"), (403, "forbidden")),
    ] {
        assert_eq!(ending(&send(field, value).await), refusal, "{field}");
    }
    let decision = json!({"handoffId": first["id"], "userId": site.info.users["owner"].id});
    assert_eq!(
        ending(&site.command(&project, &session, "handoff.accept", decision).await),
        (403, "forbidden")
    );
    let renamed = site.command(&project, &session, "project.put", json!({"name": "Café"})).await;
    assert_eq!((renamed.status, &renamed.body["name"]), (200, &json!("Café")));
}

async fn instructions_come_in_order_and_wait_behind_one_that_is_not_acknowledged(site: &Site) {
    let receive = async |asked| site.call("POST /internal/instructions/receive", asked).await;
    let acknowledge = async |receipt| {
        site.call("POST /internal/instructions/ack", json!({"receipts": [receipt]})).await
    };
    let place = site.session().await;
    for to in ["po", "qa", "staff"] {
        site.decide(&place, to, "reject").await;
    }
    // No reply to an earlier command is ahead of it.
    let first = ok(receive(json!({"max": 1, "waitSeconds": 20})).await)["items"][0].take();
    assert_eq!(first["message"]["payload"]["reason"], "po", "{first}");
    assert_eq!(ok(receive(json!({})).await)["items"], json!([]));
    assert_eq!(ending(&receive(json!({"max": 11})).await), (400, "invalid_request"));
    assert_eq!(ending(&acknowledge(json!("no receipt")).await), (400, "invalid_request"));

    ok(acknowledge(first["receipt"].clone()).await);
    let mut rest = Vec::new();
    while rest.len() < 2 {
        rest.extend(site.instructions().await.iter().map(|it| it["payload"]["reason"].clone()));
    }
    assert_eq!(rest, ["qa", "staff"]);

    let (heard, ()) =
        tokio::join!(site.instructions(), site.decide(&place, "ux-designer", "accept"));
    assert_eq!(
        (&heard[0]["type"], &heard[0]["payload"]["agent"]),
        (&json!("agent.start"), &json!("ux-designer"))
    );
}

async fn a_conversation_passes_through_a_person_to_a_waiting_worker(site: &Site) {
    let desk = Desk::open(site, 600).await;
    let (message, accept) = desk.up_to_an_offer().await;
    assert_eq!(desk.message(&message).await["status"], "awaiting_person");

    let (run, accepted) = tokio::join!(desk.claim("billing"), site.call(&accept, json!({})));
    assert_eq!(run["handoff"]["id"], ok(accepted)["id"]);
    let (message, finished) =
        tokio::join!(desk.message(&message), desk.finish(&run, json!({"output": "Refunded"})));
    ok(finished);
    assert_eq!((&message["status"], &message["output"]), (&json!("answered"), &json!("Refunded")));
}

async fn a_revoked_token_ends_its_wait_with_no_run(site: &Site) {
    let desk = Desk::open(site, 600).await;
    let token = desk.token().await;
    let (refused, ()) = tokio::join!(answer(desk.claim_with(&token)), desk.revoke(&token));
    assert_eq!(ending(&refused), (401, "unauthenticated"));
    desk.say().await;
    assert_eq!(desk.claim("front").await["attempt"], 1);
}

async fn a_step_that_cannot_succeed_is_parked_and_replayed(site: &Site, dir: &Path) {
    const BREAK: &str = "
        create function fault() returns trigger language plpgsql as $$ begin raise 'a planted fault'; end $$;
        create trigger fault before insert on events for each row when (new.type = 'agent.activated') execute function fault()";
    let mut database = PgConnection::connect(&site.info.database_url).await.unwrap();
    database.execute(BREAK).await.unwrap();
    site.decide(&site.session().await, "po", "accept").await;
    assert_eq!(site.instructions().await[0]["type"], "command.dead_lettered");

    let operate = async |words: &[&str]| run(baton(words).arg("--dir").arg(dir)).await;
    assert_eq!(operate(&["status"]).await.0, 3);
    let letter: Value = operate(&["dlq", "list", "--json"]).await.1.parse().unwrap();
    assert_eq!(
        (&letter["queue"], &letter["cause"]),
        (&json!("activate"), &json!("internal_error"))
    );

    database.execute("drop function fault cascade").await.unwrap();
    let replayed = operate(&["dlq", "replay", id_of(&letter), "--reason", "Repaired"]).await;
    assert_eq!(replayed.0, 0, "{replayed:?}");
    assert_eq!(site.instructions().await[0]["type"], "agent.start");
    assert_eq!(operate(&["status"]).await.0, 0);
}

async fn send_needs_only_an_address_and_the_service_token(site: &Site, dir: &Path) {
    let send = async |file: &Path, token: &str| {
        run(baton(&["send", "--api-url", &site.info.api_url])
            .arg(file)
            .env("BATON_DIR", "elsewhere")
            .env("BATON_SERVICE_TOKEN", token))
        .await
    };
    let example = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/commands.jsonl"));
    let (code, out, errors) = send(example, &site.info.service_token).await;
    let outcomes = out.lines().filter_map(|line| {
        Some(line.parse::<Value>().unwrap()["body"]["desfecho"].as_str()?.to_owned())
    });
    assert_eq!(
        Vec::from_iter(outcomes),
        ["criado", "ja_oferecido", "substituiu_oferta"],
        "{out}{errors}"
    );
    // By its folder, it goes through the queues where there are any.
    assert_eq!(run(baton(&["send", "--dir"]).arg(dir).arg(example)).await, (code, out, errors));

    let (code, out, errors) = send(example, "not the token").await;
    assert!(code == 1 && out.is_empty() && errors.contains("not the service token"), "{errors}");
    let (file, id) = (dir.join("more.jsonl"), Uuid::new_v4());
    for (kind, payload, exit, error) in [
        ("agent.release", json!({"agent": "po"}), 3, "line 1: refused as not_found"),
        (
            "agent.activate",
            json!({"agent": "po", "userId": "u"}),
            2,
            "line 1: `agent.activate` is a person's decision",
        ),
    ] {
        let command = json!({"type": kind, "projectId": id, "sessionId": id, "payload": payload});
        std::fs::write(&file, command.to_string()).unwrap();
        let (code, _, errors) = send(&file, &site.info.service_token).await;
        assert!(code == exit && errors.contains(error), "{errors}");
    }
}
