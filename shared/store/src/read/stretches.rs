//! Handoffs and runs are indexed by project, status, agent and id. So they are in order only within a
//! status and an agent, and a read takes the start of each such stretch.

/// The most that a screen's count goes up to. Past that, a read would be slower the more there is to do.
pub(super) const COUNTED: usize = 1000;

/// A subquery of each `(status, agent)` that has rows, which hops along the index from one to the next.
/// The arguments are SQL; `only` is an agent, or null for all.
#[rustfmt::skip]
macro_rules! stretches {
    ($table:literal, $agent:literal, $project:literal, $statuses:literal, $only:literal) => {
        concat!(
            "(with recursive hop (status, agent) as (
                select wanted.status, (
                    select min(", $agent, ") from ", $table, "
                    where project_id = ", $project, " and status = wanted.status and ", $agent, " >= coalesce(", $only, ", '')
                )
                from unnest(", $statuses, "::text[]) wanted (status)
                union all
                select hop.status, (
                    select min(", $agent, ") from ", $table, "
                    where project_id = ", $project, " and status = hop.status and ", $agent, " > hop.agent
                )
                from hop where hop.agent is not null and ", $only, " is null
            )
            select * from hop where agent = coalesce(", $only, ", agent))"
        )
    };
}
pub(super) use stretches;
