//! Connections that suit a process which can be frozen or killed at any moment.
//!
//! A general pool tidies up in background tasks, which a frozen function never runs. Here a
//! connection is kept only after its transaction has visibly ended. On any other way out, such as an
//! error or a timeout, it is dropped, and the closed socket makes Postgres release the locks.

use std::{
    collections::VecDeque,
    net::IpAddr,
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Execute, Executor, PgConnection, Postgres,
    postgres::{PgConnectOptions, PgRow, PgSslMode},
};
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use crate::Failure;

/// How long a kept connection has to show that it is alive. After a thaw it may be half-open.
const PROBE: Duration = Duration::from_secs(2);
const CONNECT: Duration = Duration::from_secs(10);
/// How long a transaction waits for a connection while all are in use.
const WAIT_IN_LINE: Duration = Duration::from_secs(5);

/// Whatever the database's default: only here does a later statement see what a lock's last holder wrote.
const BEGIN: &str = "begin isolation level read committed";
/// Over large tables, Postgres would take longer to compile a query such as that of `verify` than to run it.
const SNAPSHOT: &str = "begin isolation level repeatable read read only; set local jit = off";
const SNAPSHOT_BY_KEY: &str =
    "begin isolation level repeatable read read only; select prepare_transaction(5000)";

type Options = dyn Fn() -> BoxFuture<'static, Result<PgConnectOptions, Failure>> + Send + Sync;

/// Each takes connections from its own end of the idle ones, so that a statement is planned on few.
#[derive(Clone, Copy)]
enum Use {
    Commands,
    Other,
}

#[derive(Clone)]
pub struct Database {
    options: Arc<Options>,
    idle: Arc<Mutex<VecDeque<PgConnection>>>,
    places: Arc<Semaphore>,
}

impl Database {
    pub fn at(url: &str) -> Result<Self, Failure> {
        let options: PgConnectOptions = url.parse()?;
        Ok(Self::with_options(move || std::future::ready(Ok(options.clone()))))
    }

    /// `options` is asked before each new connection, so a rotated password is picked up.
    pub fn with_options<F>(options: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<PgConnectOptions, Failure>> + Send + 'static,
    {
        let places = Arc::new(Semaphore::new(Semaphore::MAX_PERMITS));
        Self { options: Arc::new(move || options().boxed()), idle: Arc::default(), places }
    }

    /// Refuses a URL with which another machine could pass for the database, unless it turns TLS off by name.
    /// The public authorities are trusted, and those in the file `authorities`.
    pub fn address(url: &str, authorities: Option<&str>) -> Result<PgConnectOptions, Failure> {
        let mut options: PgConnectOptions = url
            .parse()
            .map_err(|error| Failure::Permanent(format!("it is not a Postgres URL: {error}")))?;
        if let Some(file) = authorities {
            options = options.ssl_root_cert(file);
        }
        let host = options.get_host();
        match options.get_ssl_mode() {
            PgSslMode::VerifyFull => {}
            _ if options.get_socket().is_some() || is_local(host) => {}
            PgSslMode::Disable => tracing::warn!(host, "the database is reached without TLS"),
            _ => {
                let advice = "put sslmode=verify-full in the URL";
                return Err(Failure::Permanent(format!("{host} would not be verified: {advice}")));
            }
        }
        Ok(options)
    }

    /// With at most this many connections, for which transactions wait in turn.
    #[must_use]
    pub fn at_most(self, connections: usize) -> Self {
        Self { places: Arc::new(Semaphore::new(connections)), ..self }
    }

    /// As with a command, Postgres ends it and frees its locks if this process goes silent.
    pub(crate) async fn begin(&self) -> Result<Lease<'_>, Failure> {
        let sql = format!("{BEGIN}; set local idle_in_transaction_session_timeout = '30s'");
        Ok(self.open(Use::Other, || AssertSqlSafe(sql.clone())).await?.0)
    }

    /// Runs `query` in the same round trip. It is sent as text, so it must hold nothing that a user
    /// wrote; and it must not wait, or its connection is taken for dead.
    pub(crate) async fn begin_with(&self, query: &str) -> Result<(Lease<'_>, Vec<PgRow>), Failure> {
        self.open(Use::Commands, || AssertSqlSafe(format!("{BEGIN}; {query}"))).await
    }

    /// Every query sees the same moment.
    pub(crate) async fn snapshot(&self) -> Result<Lease<'_>, Failure> {
        Ok(self.open(Use::Other, || SNAPSHOT).await?.0)
    }

    /// The same, with plans that look rows up by key however small their table is now. The lock timeout is
    /// for the tables' own locks, which only a migration holds for long.
    pub(crate) async fn snapshot_by_key(&self) -> Result<Lease<'_>, Failure> {
        Ok(self.open(Use::Other, || SNAPSHOT_BY_KEY).await?.0)
    }

    /// A query that changes nothing and gives one row, with no transaction around it.
    pub(crate) async fn glance<'q, Q: Execute<'q, Postgres> + 'q>(
        &self,
        query: impl Fn() -> Q,
    ) -> Result<PgRow, Failure> {
        let (connection, mut rows) = self.open(Use::Other, query).await?;
        connection.release();
        Ok(rows.pop().ok_or(sqlx::Error::RowNotFound)?)
    }

    /// Runs `first` on a kept connection, or on a new one if that fails.
    async fn open<'q, Q: Execute<'q, Postgres> + 'q>(
        &self,
        used_for: Use,
        first: impl Fn() -> Q,
    ) -> Result<(Lease<'_>, Vec<PgRow>), Failure> {
        let Ok(Ok(_place)) = timeout(WAIT_IN_LINE, self.places.acquire()).await else {
            return Err(Failure::Unavailable("every database connection is in use".into()));
        };
        let kept = match used_for {
            Use::Commands => self.idle().pop_back(),
            Use::Other => self.idle().pop_front(),
        };
        if let Some(mut connection) = kept
            && let Ok(Ok(rows)) = timeout(PROBE, connection.fetch_all(first())).await
        {
            return Ok((Lease { db: self, connection, used_for, _place }, rows));
        }
        let mut connection = self.connect().await?;
        let rows =
            timeout(CONNECT, connection.fetch_all(first())).await.map_err(|_| silent())??;
        Ok((Lease { db: self, connection, used_for, _place }, rows))
    }

    pub(crate) async fn connect(&self) -> Result<PgConnection, Failure> {
        let connect = async {
            let options = self.options().await?;
            // Whatever keeps us out is no fault of the command at hand.
            options.connect().await.map_err(|error| Failure::Unavailable(error.to_string()))
        };
        timeout(CONNECT, connect).await.map_err(|_| silent())?
    }

    pub(crate) async fn options(&self) -> Result<PgConnectOptions, Failure> {
        Ok((self.options)().await?.disable_statement_logging())
    }

    fn idle(&self) -> MutexGuard<'_, VecDeque<PgConnection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_local(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost")
        || host.starts_with('/')
        || address.is_ok_and(|address| address.is_loopback())
}

fn silent() -> Failure {
    Failure::Unavailable(format!("no answer in {} seconds", CONNECT.as_secs()))
}

/// A connection in a transaction. Return a query's error with `?`: committing after one would "succeed".
pub(crate) struct Lease<'a> {
    db: &'a Database,
    connection: PgConnection,
    used_for: Use,
    _place: SemaphorePermit<'a>,
}

impl Lease<'_> {
    pub async fn commit(self) -> Result<(), Failure> {
        self.end("commit").await.map(Self::release)
    }

    pub async fn rollback(self) -> Result<(), Failure> {
        self.end("rollback").await.map(Self::release)
    }

    /// Rolls back, so that the locks are gone before the caller hears of `failure`.
    pub async fn abandon(self, failure: Failure) -> Failure {
        let _ = self.rollback().await;
        failure
    }

    /// Commits, and holds on to the connection, known to be alive, for what follows.
    pub async fn commit_and_hold(self) -> Result<Self, Failure> {
        self.end("commit").await
    }

    /// Only outside a transaction.
    pub fn release(self) {
        match self.used_for {
            Use::Commands => self.db.idle().push_back(self.connection),
            Use::Other => self.db.idle().push_front(self.connection),
        }
    }

    async fn end(mut self, how: &'static str) -> Result<Self, Failure> {
        self.connection.execute(how).await?;
        Ok(self)
    }
}

impl Deref for Lease<'_> {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        &self.connection
    }
}

impl DerefMut for Lease<'_> {
    fn deref_mut(&mut self) -> &mut PgConnection {
        &mut self.connection
    }
}
