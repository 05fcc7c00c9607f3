//! The command line's one HTTP client, for a local stack or a deployed one.

use std::env;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use baton_domain::{Answer, Envelope, ProjectId, Reason, Refusal, free, limits, listing::Page};
use chrono::DateTime;
use clap::Args;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url, redirect};
use serde::{Serialize, de::DeserializeOwned};
use uuid::Uuid;

use crate::{DEFAULT_DIR, StackInfo};

/// Just over the gateway's own limit, so that its answer is the one reported.
const TIMEOUT: Duration = Duration::from_secs(35);
/// The pause before each further try, unless `Retry-After` asks for a longer one.
const RETRY_MILLIS: [u64; 3] = [250, 1000, 3000];
/// Asked to wait for longer, it reports the answer instead.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const SERVICE_TOKEN_HEADER: &str = "x-service-token";

/// The options of every command that needs only the API.
#[derive(Args)]
#[command(next_help_heading = "Which Baton")]
pub struct Target {
    /// The local stack's folder [env: BATON_DIR] [default: .baton]
    #[arg(long, global = true, conflicts_with = "api_url")]
    dir: Option<PathBuf>,
    /// A deployed API, with a token from BATON_TOKEN or BATON_SERVICE_TOKEN [env: BATON_API_URL]
    #[arg(long, global = true, value_name = "URL")]
    api_url: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Identity<'a> {
    /// The local stack's user of this name. Elsewhere, whoever `BATON_TOKEN` belongs to.
    User(&'a str),
    Engine,
}

impl Target {
    /// An option outranks the environment, whose tokens never go to a stack named by its folder.
    pub async fn api(&self, identity: Identity<'_>) -> Result<Api> {
        let Some(url) = self.url() else {
            let stack = StackInfo::read(&stack_dir(&self.dir))?;
            return Api::local(&stack, identity).await;
        };
        Api::deployed(&url, identity)
    }

    /// A project's token is sent as a person's is.
    pub(crate) async fn worker_api(&self) -> Result<Api> {
        let has_own = setting("BATON_TOKEN").is_some() || setting("BATON_SERVICE_TOKEN").is_none();
        let has_own = has_own && self.url().is_some();
        self.api(if has_own { Identity::User("owner") } else { Identity::Engine }).await
    }

    fn url(&self) -> Option<String> {
        self.api_url.clone().or_else(|| setting("BATON_API_URL")).filter(|_| self.dir.is_none())
    }
}

/// The options of a command that the engine or a member of the project may give.
#[derive(Args)]
pub struct Asker {
    /// Act as the local `owner`, or with BATON_TOKEN, and not with the service token
    #[arg(long, global = true)]
    as_user: bool,
    #[command(flatten)]
    target: Target,
}

impl Asker {
    /// The API, and the project's path for the caller's kind of token.
    pub async fn reach(&self, project: ProjectId) -> Result<(Api, String)> {
        let (identity, prefix) = match self.as_user {
            true => (Identity::User("owner"), ""),
            false => (Identity::Engine, "/internal"),
        };
        Ok((self.target.api(identity).await?, format!("{prefix}/projects/{project}")))
    }
}

/// For a `--dir` that excludes another option, which clap would have the variable exclude too.
pub(crate) fn stack_dir(given: &Option<PathBuf>) -> PathBuf {
    given.clone().unwrap_or_else(|| setting("BATON_DIR").unwrap_or(DEFAULT_DIR.into()).into())
}

fn setting(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// One identity's calls. When Baton says no, the error is a [`Refusal`].
#[derive(Clone)]
pub struct Api {
    http: reqwest::Client,
    base: Url,
}

impl Api {
    pub async fn local(stack: &StackInfo, identity: Identity<'_>) -> Result<Self> {
        let token = match identity {
            Identity::User(name) => stack.token(name).await?,
            Identity::Engine => stack.service_token.clone(),
        };
        Self::new(&stack.api_url, identity, &token, true)
    }

    /// With a token from the environment.
    pub fn deployed(url: &str, identity: Identity<'_>) -> Result<Self> {
        let (variable, what) = match identity {
            Identity::User(_) => ("BATON_TOKEN", "your access token"),
            Identity::Engine => ("BATON_SERVICE_TOKEN", "the service token"),
        };
        let token = setting(variable).with_context(|| format!("set {variable} to {what}"))?;
        Self::new(url, identity, &token, false)
    }

    fn new(url: &str, identity: Identity<'_>, token: &str, runs_here: bool) -> Result<Self> {
        let base = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.context("the API's URL must look like https://api.example.com")?;
        let is_local = runs_here
            || base.host_str().is_some_and(|host| {
                matches!(host, "127.0.0.1" | "[::1]" | "localhost") || host.ends_with(".localhost")
            });
        ensure!(is_local || base.scheme() == "https", "use https: http would expose the token");

        let (name, value) = match identity {
            Identity::User(_) => {
                (AUTHORIZATION, format!("Bearer {}", token.trim_start_matches("Bearer ")))
            }
            Identity::Engine => {
                let name = setting("BATON_SERVICE_TOKEN_HEADER");
                let name = HeaderName::try_from(name.as_deref().unwrap_or(SERVICE_TOKEN_HEADER));
                (name.context("cannot use BATON_SERVICE_TOKEN_HEADER")?, token.to_owned())
            }
        };
        let mut value = HeaderValue::try_from(value).context("the token must be one line")?;
        value.set_sensitive(true);
        let http = reqwest::Client::builder()
            .default_headers(HeaderMap::from_iter([(name, value)]))
            // A redirect would take the service token with it.
            .redirect(redirect::Policy::none())
            .timeout(TIMEOUT);
        Ok(Self { http: if is_local { http.no_proxy() } else { http }.build()?, base })
    }

    /// `query` is a struct, a list of pairs, or `&()`. It takes any id but a UUID, which `path` may have.
    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: &impl Serialize) -> Result<T> {
        read(call(|| self.request(Method::GET, path).query(query)).await?).await
    }

    /// Up to `most` items of a list whose pages are `{items, nextCursor}`, and whether there are more.
    pub(crate) async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &impl Serialize,
        most: usize,
    ) -> Result<(Vec<T>, bool)> {
        let (mut items, mut cursor) = (Vec::new(), None);
        loop {
            let limit = ("limit", (most - items.len()).min(limits::PAGE).to_string());
            let next = Vec::from_iter(cursor.map(|it| ("cursor", it)).into_iter().chain([limit]));
            let page: Page<T> =
                read(call(|| self.request(Method::GET, path).query(query).query(&next)).await?)
                    .await?;
            items.extend(page.items);
            cursor = page.next_cursor;
            if cursor.is_none() || items.len() >= most {
                return Ok((items, cursor.is_some()));
            }
        }
    }

    /// Every try has the same idempotency key, so the command takes effect once.
    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        let key = Uuid::now_v7().to_string();
        let request =
            || self.request(method.clone(), path).header("Idempotency-Key", &key).json(body);
        read(call(request).await?).await
    }

    /// A command's own answer, which may be a refusal. One that is about the token, or an outage, is an error.
    pub async fn command(&self, envelope: &Envelope) -> Result<Answer> {
        let response =
            call(|| self.request(Method::POST, "/internal/commands").body(envelope.encode()))
                .await?;
        let status = response.status().as_u16();
        match refusable(read(response).await)? {
            Ok(free::Exact(body)) => Ok(Answer { status, body }),
            Err(refusal)
                if status >= 500
                    || [Reason::Unauthenticated, Reason::Forbidden].contains(&refusal.reason) =>
            {
                Err(refusal.into())
            }
            Err(refusal) => Ok(refusal.into()),
        }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        self.http.request(method, url)
    }
}

/// Tries again while the gateway throttles, or Baton is busy or away.
async fn call(request: impl Fn() -> RequestBuilder) -> Result<Response> {
    let mut pauses = RETRY_MILLIS.into_iter();
    loop {
        let response = request().send().await.context("the API does not answer")?;
        let usual = pauses.next().filter(|_| matches!(response.status().as_u16(), 429 | 502..=504));
        match usual.and_then(|usual| pause(usual, response.headers(), SystemTime::now())) {
            Some(pause) => tokio::time::sleep(pause).await,
            None => return Ok(response),
        }
    }
}

fn pause(usual_millis: u64, headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let asked = headers.get(RETRY_AFTER).and_then(|value| {
        let value = value.to_str().ok()?;
        value.parse().map(Duration::from_secs).ok().or_else(|| {
            SystemTime::from(DateTime::parse_from_rfc2822(value).ok()?).duration_since(now).ok()
        })
    });
    let pause = asked.unwrap_or_default().max(Duration::from_millis(usual_millis));
    (pause <= LONGEST_PAUSE).then_some(pause)
}

#[derive(Debug, thiserror::Error)]
#[error("the gateway refused the token: it has expired, or is for another API")]
pub struct TurnedAway;

async fn read<T: DeserializeOwned>(response: Response) -> Result<T> {
    let status = response.status();
    if status.is_success() {
        return response.json().await.context("the answer is not Baton's: check the API's URL");
    }
    // The gateway's own answers are no refusals.
    Err(match (response.json::<Refusal>().await, status) {
        (Ok(refusal), _) => refusal.into(),
        (Err(_), StatusCode::UNAUTHORIZED) => TurnedAway.into(),
        (Err(_), _) => anyhow!("the API answered {status}"),
    })
}

/// Tells a refusal, which the caller may expect, from a failure to get any answer.
pub fn refusable<T>(result: Result<T>) -> Result<Result<T, Refusal>> {
    result.map(Ok).or_else(|error| error.downcast().map(Err))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_as_long_as_retry_after_asks_in_seconds_or_by_a_date() {
        for (asked, millis) in [
            ("7", Some(7000)),
            ("0", Some(250)),
            ("soon", Some(250)),
            ("Thu, 01 Jan 1970 00:01:30 GMT", Some(30_000)),
            ("Thu, 01 Jan 1970 00:00:30 GMT", Some(250)),
            ("61", None),
        ] {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, HeaderValue::from_static(asked))]);
            let now = SystemTime::UNIX_EPOCH + Duration::from_secs(60);
            assert_eq!(pause(250, &headers, now), millis.map(Duration::from_millis), "{asked}");
        }
    }
}
