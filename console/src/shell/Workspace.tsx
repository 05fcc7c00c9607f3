// Chooses the project and the screen from the address.

import { useCallback, useEffect, useRef } from "preact/hooks";
import * as reads from "../api/reads";
import { NamesContext, PolicyContext, ProjectContext, useUser } from "../hooks/context";
import { useQuery } from "../hooks/useQuery";
import { useRoute } from "../hooks/useRoute";
import { Inbox } from "../inbox/Inbox";
import { type Scope, useScope } from "../inbox/useScope";
import { DeadLetters } from "../letters/DeadLetters";
import { Policy } from "../policy/Policy";
import { Runs } from "../runs/Runs";
import { Sessions } from "../sessions/Sessions";
import { Settings } from "../settings/Settings";
import { Team } from "../team/Team";
import { howMany } from "../ui/format";
import { Notices } from "../ui/Notices";
import { Loaded } from "../ui/states";
import { Live } from "./Live";
import { NoProject } from "./NoProject";
import { Sidebar } from "./Sidebar";

const LAST_PROJECT = "baton.project";
const NOBODY = new Map<string, string>();

function Screen({ name, item, scope }: { name: string; item?: string; scope: Scope }) {
  if (name === "sessions") return <Sessions selected={item} />;
  if (name === "runs") return <Runs />;
  if (name === "policy") return <Policy />;
  if (name === "team") return <Team />;
  if (name === "settings") return <Settings />;
  return <Inbox scope={scope} selected={item} />;
}

export function Workspace() {
  const [root, ...rest] = useRoute();
  const [named, screen = "inbox", item] = root === "projects" ? rest : [undefined, root, ...rest];
  const projects = useQuery(reads.projects);
  const find = (id: string | null) => projects.data?.find((project) => project.id === id);
  const lastUsed = useRef(localStorage.getItem(LAST_PROJECT));
  const project = named ? find(named) : (find(lastUsed.current) ?? projects.data?.[0]);
  const id = project?.id;

  const scope = useScope(id, projects.data?.length);
  const waiting = scope.total ? howMany(scope.total) : undefined;
  const policy = useQuery(useCallback(async () => (id ? reads.policy(id) : {}), [id]));
  const isAtLetters = useUser().operator && screen === "dead-letters";
  const names = useQuery(
    useCallback(async () => (isAtLetters ? reads.names() : id ? reads.names(id) : NOBODY), [id, isAtLetters]),
  );

  useEffect(() => {
    if (id) localStorage.setItem(LAST_PROJECT, (lastUsed.current = id));
  }, [id]);
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${project ? `${project.name} · ` : ""}Baton`;
  }, [waiting, project]);
  useEffect(() => scrollTo(0, 0), [id, screen]);

  const main = useRef<HTMLElement>(null);
  return (
    <NamesContext.Provider value={names.data ?? NOBODY}>
      <PolicyContext.Provider value={policy.data ?? {}}>
        <div class="workspace">
          <button class="skip" onClick={() => main.current?.focus()}>
            Skip to content
          </button>
          <Sidebar projects={projects.data} project={project} screen={screen} waiting={waiting} />
          <main ref={main} tabIndex={-1}>
            <Live projects={projects.data?.map(({ id }) => id).join()} />
            <Notices />
            {screen === "dead-letters" ? (
              <DeadLetters selected={item} />
            ) : project ? (
              <ProjectContext.Provider key={id} value={project}>
                {/* The policy decides a screen's layout and its agents' titles, so it comes first. */}
                <Loaded query={policy}>{() => <Screen name={screen} item={item} scope={scope} />}</Loaded>
              </ProjectContext.Provider>
            ) : (
              <NoProject named={named} />
            )}
          </main>
        </div>
      </PolicyContext.Provider>
    </NamesContext.Provider>
  );
}
