//! What runs need beside the path: finding those to take, packing them for a worker, and counting them.

mod claim;
mod failures;
mod health;
mod luggage;
mod marks;

pub(crate) use failures::failures;
pub use health::{FailedRun, ReadyRuns, RunHealth};
pub(crate) use marks::Marks;
