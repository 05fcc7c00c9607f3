//! Claims, and the reads of runs, messages and tokens.

use std::collections::BTreeSet;

use axum::{Json, http::Method, response::Response};
use baton_domain::{
    desk::AgentRuns,
    listing::{ListedMessage, Page},
    payload::{ClaimRuns, WaitSeconds},
    view,
};
use baton_store::{MessageQuery, PageQuery, RunQuery, Topic};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    Route,
    extract::{Body, Call, Query},
    reply::{Refused, Reply, created},
    route::{I, IP, P, S, list, one, page},
    wait::Awaited,
};

pub fn routes() -> Vec<Route> {
    let runs = |at, name| {
        let route = Route::get([at, "/runs"].concat(), name, runs).query::<RunQuery>();
        route.gives(page::<view::Run>, "The runs, newest first.")
    };
    let run = |at, name| {
        Route::get([at, "/runs/{runId}"].concat(), name, run).gives(one::<view::Run>, "The run.")
    };
    let messages = |at, name| {
        let route = Route::get([at, "/messages"].concat(), name, messages).query::<MessageQuery>();
        route.gives(
            page::<ListedMessage>,
            "The session's messages with their content, oldest first.",
        )
    };
    let message = |at, name| {
        let route =
            Route::get([at, "/messages/{messageId}"].concat(), name, message).query::<Wait>();
        route.waiting().gives(
            one::<view::Message>,
            "The message, as soon as it is neither queued nor running, or when the wait ends.",
        )
    };
    vec![
        runs(P, "listRuns"),
        Route::get([P, "/runs/by-agent"].concat(), "countRuns", by_agent).gives(
            list::<AgentRuns>,
            "The runs that are not over, counted by agent, and when a worker last asked for each.",
        ),
        run(P, "getRun"),
        messages(S, "listMessages"),
        message(S, "getMessage"),
        Route::get([P, "/tokens"].concat(), "listTokens", tokens).query::<PageQuery>().gives(
            page::<view::Token>,
            "The tokens, oldest first, for an owner. No secret is among them.",
        ),
        Route::new(Method::POST, [IP, "/runs/claim"].concat(), "engineClaimRuns", claim)
            .takes(one::<ClaimRuns>)
            .gives(one::<view::Claims>, "Lease the oldest runs that are ready for these agents.")
            .waiting()
            .for_workers(),
        runs(IP, "engineListRuns"),
        run(IP, "engineGetRun").for_workers(),
        messages(I, "engineListMessages"),
        message(I, "engineGetMessage"),
    ]
}

async fn claim(call: Call, Body(asked): Body<ClaimRuns>) -> Result<Response, Refused> {
    let project = call.project_id()?;
    let look = || call.api.store.claim(&call.caller, project, &asked, call.deadline);
    let agents = BTreeSet::from_iter(&asked.agents);
    let line = format!("claim {project} {agents:?} {:?} {:?}", asked.version, call.caller);
    let awaited = Awaited {
        seconds: asked.wait_seconds,
        topics: agents.iter().map(|&agent| Topic::Runs(project, agent.clone())).collect(),
        line: Some((line, Vec::new())),
    };
    let claims = call.wait_for(awaited, look, |claims| !claims.is_empty()).await?;
    Ok(created(format!(r#"{{"items":[{}]}}"#, claims.join(","))))
}

async fn runs(call: Call, Query(query): Query<RunQuery>) -> Reply<Page<view::Run>> {
    Ok(Json(call.project().await?.runs(&query).await?))
}

async fn by_agent(call: Call) -> Reply<Vec<AgentRuns>> {
    Ok(Json(call.project().await?.runs_by_agent().await?))
}

async fn run(call: Call) -> Reply<view::Run> {
    let id = call.id("runId")?;
    Ok(Json(call.project().await?.run(&call.caller, id).await?))
}

async fn messages(call: Call, Query(asked): Query<MessageQuery>) -> Reply<Page<ListedMessage>> {
    Ok(Json(call.session().await?.messages(&asked).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Wait {
    /// 0 unless given.
    #[param(value_type = u32, maximum = 20, required = false)]
    wait_seconds: Option<WaitSeconds>,
}

async fn message(call: Call, Query(Wait { wait_seconds }): Query<Wait>) -> Reply<view::Message> {
    let (id, session, project) = (call.id("messageId")?, call.id("sessionId")?, call.project_id()?);
    let look = || call.api.store.message(&call.caller, project, session, id);
    let has_news = |it: &view::Message| !it.status.is_under_way();
    let topics = vec![Topic::Messages(session)];
    let awaited = Awaited { seconds: wait_seconds, topics, line: None };
    Ok(Json(call.wait_for(awaited, look, has_news).await?))
}

async fn tokens(call: Call, Query(asked): Query<PageQuery>) -> Reply<Page<view::Token>> {
    Ok(Json(call.api.store.tokens(&call.caller, call.project_id()?, &asked).await?))
}
