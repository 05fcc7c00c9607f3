// Each agent's runs that are not over, and when a worker last asked for it.

import { useProject } from "../hooks/context";
import { useKept } from "../hooks/useKept";
import { href } from "../hooks/useRoute";
import { Agent } from "../ui/Agent";
import { howMany, words } from "../ui/format";
import { Time } from "../ui/Time";
import { NoWorker } from "./NoWorker";
import { LIVE, type Served } from "./reads";

function Tallies({ it }: { it: Served }) {
  const { agent, askedAt, isServed } = it;
  const screen = href("projects", useProject().id, "runs");
  return (
    <li class="stack tight">
      <div class="row between">
        <h3>
          <Agent name={agent} />
        </h3>
        <small class="muted">
          {askedAt ? (
            <>
              A worker last asked <Time at={askedAt} />
            </>
          ) : (
            "No worker has ever asked"
          )}
        </small>
      </div>
      <div class="tallies">
        {[...LIVE, "failed" as const].map((status) => {
          const { count, since } = it[status];
          return (
            <a
              key={status}
              class={count === 0 ? "plain" : status === "failed" ? "bad" : "accent"}
              href={`${screen}?${new URLSearchParams({ agent, status })}`}
            >
              <b>{howMany(count)}</b> {words(status)}{" "}
              <small>
                {since && (
                  <>
                    oldest <Time at={since} />
                  </>
                )}
              </small>
            </a>
          );
        })}
      </div>
      <div class={`workers ${isServed ? "plain" : "warn"}`}>
        {isServed ? <p>A worker is running it.</p> : <NoWorker agent={agent} />}
      </div>
    </li>
  );
}

/** An agent keeps its place and its height as workers come and go. */
export const ByAgent = ({ all }: { all: Served[] }) => (
  <ul class="divided">
    {useKept(all, ({ agent }) => agent).map(([it, isGone]) => !isGone && <Tallies key={it.agent} it={it} />)}
  </ul>
);
