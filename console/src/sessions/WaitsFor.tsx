// What an open session waits for, and since when.

import type { RenderableProps } from "preact";
import { useCallback } from "preact/hooks";
import type { Session, Wire } from "../api/types";
import { usePolicy } from "../hooks/context";
import { LIVE_MS, useQuery } from "../hooks/useQuery";
import { href } from "../hooks/useRoute";
import { NoWorker } from "../runs/NoWorker";
import { agents, LIVE, runs } from "../runs/reads";
import { Agent } from "../ui/Agent";
import { howMany, moment } from "../ui/format";
import { Loaded, Notice, type Tone } from "../ui/states";
import { Text, visible } from "../ui/Text";
import { Time } from "../ui/Time";
import { inbox, type Path } from "./reads";

const SHOWN = 3;

async function read({ projectId, sessionId }: Path, hasRuns: boolean) {
  const ofSession = async (limit: number, status?: Wire["RunStatus"]) =>
    hasRuns ? (await runs(projectId, { sessionId, status, limit })).items : [];
  const [decisions, [latest], ...byStatus] = await Promise.all([
    inbox({ projectId, sessionId, limit: SHOWN }),
    ofSession(1),
    ...LIVE.map((status) => ofSession(SHOWN, status)),
  ]);
  // A run that waits for a decision is told of by that decision.
  const live = byStatus.flat().filter(({ status }) => status !== "waiting" || decisions.total === 0);
  const workers = live.some(({ status }) => status !== "waiting") ? await agents(projectId) : [];
  return { decisions, latest, live, unserved: workers.filter((it) => !it.isServed).map((it) => it.agent) };
}

const Since = ({ at, children }: RenderableProps<{ at: string }>) => (
  <p>
    {children} since {moment(at)} (<Time at={at} />
    ).
  </p>
);

function Decision({ item: { id, projectId, approval, handoff } }: { item: Wire["InboxItem"] }) {
  const card = href("projects", projectId, "inbox", id);
  if (approval) {
    return (
      <Since at={approval.createdAt}>
        Waits for a person to decide{" "}
        <a href={card}>
          <Text text={approval.action} />
        </a>{" "}
        for <Agent name={approval.agent} />
      </Since>
    );
  }
  return handoff ? (
    <Since at={handoff.createdAt}>
      Waits for a person to decide <a href={card}>the offer</a> to <Agent name={handoff.toAgent} />
    </Since>
  ) : null;
}

function Work({ run: { agent, status, attempt, error, pinned, version, updatedAt } }: { run: Wire["Run"] }) {
  const who = <Agent name={agent} />;
  const worker =
    pinned && version ? (
      <>
        a worker of version <Text text={version} />
      </>
    ) : (
      "a worker"
    );
  return (
    <>
      <Since at={updatedAt}>
        {status === "ready" && (
          <>
            Waits for {worker} to take the run of {who}
          </>
        )}
        {status === "leased" && <>Waits for {who} to finish</>}
        {status === "waiting" && <>{who} waits for its turn, or for the tasks that it gave out,</>}
        {status === "failed" && <>Waits for someone to retry or cancel the failed run of {who}</>}
      </Since>
      {error && status !== "leased" && (
        <p class="clipped" title={visible(error)}>
          Attempt {attempt} failed: <Text text={error} />
        </p>
      )}
    </>
  );
}

export function WaitsFor({ session, isChat }: { session: Session; isChat: boolean }) {
  const { projectId, id: sessionId } = session;
  const hasRuns = usePolicy().delivery === "runs";
  const query = useQuery(
    useCallback(() => read({ projectId, sessionId }, hasRuns), [projectId, sessionId, hasRuns]),
    // An attempt that fails, and is to be made again, writes no event.
    hasRuns ? LIVE_MS : undefined,
  );
  return (
    <Loaded query={query}>
      {({ decisions: { items, total }, latest, live, unserved }) => {
        const work = live.length === 0 && latest?.status === "failed" ? [latest] : live;
        const absent = unserved.filter((agent) =>
          live.some((it) => it.agent === agent && it.status !== "waiting"),
        );
        const isStuck = absent.length > 0 || work[0]?.status === "failed";
        const tone: Tone = isStuck ? "warn" : total + work.length > 0 ? "accent" : "plain";
        return (
          <Notice tone={tone} role="status">
            {items.map((item) => (
              <Decision key={item.id} item={item} />
            ))}
            {total > items.length && <p>And for {howMany(total, items.length)} more in the inbox.</p>}
            {work.map((run) => (
              <Work key={run.id} run={run} />
            ))}
            {absent.map((agent) => (
              <NoWorker key={agent} agent={agent} />
            ))}
            {isStuck && (
              <a href={`${href("projects", projectId, "runs")}?session=${sessionId}`}>See its runs</a>
            )}
            {total + work.length === 0 &&
              (isChat ? (
                <Since at={latest?.updatedAt ?? session.createdAt}>Waits for a message</Since>
              ) : (
                "Nothing waits for a person or a worker."
              ))}
          </Notice>
        );
      }}
    </Loaded>
  );
}
