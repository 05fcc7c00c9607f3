// A handoff or an approval in the inbox, and the reads that find them.

import { answer, api } from "../api/client";
import type { Handoff, QueryOf, Wire } from "../api/types";
import { sessionName } from "../ui/format";
import { visible } from "../ui/Text";

export type Filter = Omit<Asked, "cursor" | "limit">;
type Asked = QueryOf<"readInbox">;

export type Item = Wire["InboxItem"] & {
  /** Whichever of the two it is. */
  it: Handoff | Wire["ListedApproval"];
  /** Whether a person can still decide it. */
  waits: boolean;
  /** It was erased, or the user has left its project. */
  isGone?: boolean;
};

export const inboxPage = (query: Asked) => answer(api.GET("/projects/inbox", { params: { query } }));

export const isUndecided = ({ it }: Item) => it.status === "offered" || it.status === "pending";

export const isLate = ({ expiresAt }: Item["it"]) => Date.parse(expiresAt ?? "") <= Date.now();

/** The oldest `wanted`, and how many match in all. A page of large items ends early, so it may take several. */
export async function oldest(filter: Filter, wanted: number) {
  const items: Item[] = [];
  for (let cursor: string | undefined; ;) {
    const page = await inboxPage({ ...filter, cursor, limit: Math.min(wanted - items.length, 200) });
    for (const found of page.items) {
      const it = found.handoff ?? found.approval;
      if (!it) continue;
      const isOpen = found.handoff?.actionable ?? (it.status === "pending" && !isLate(it));
      items.push({ ...found, it, waits: !filter.ids || isOpen });
    }
    cursor = page.nextCursor ?? undefined;
    if (!cursor || items.length >= wanted) return { items, total: page.total, goesOn: Boolean(cursor) };
  }
}

/** The arguments, or the context, that the agent sent. */
export const proposed = ({ approval, handoff }: Item) =>
  approval ? approval.proposedArguments : (handoff?.proposedContext ?? handoff?.context);

/** The same, after any edit. */
export const inForce = ({ approval, handoff }: Item) => (approval ? approval.arguments : handoff?.context);

/** Only a project with a policy has edits judged. */
export const isEditable = (item: Item, policy?: Wire["Policy"]) =>
  proposed(item) != null && Boolean(item.approval ?? policy?.revision);

export const conversation = ({ it }: Item) =>
  visible(sessionName({ id: it.sessionId, key: it.sessionKey, title: it.sessionTitle }));

export const headline = ({ approval, handoff }: Item, called: (agent: string) => string) =>
  handoff
    ? `Offer from ${called(handoff.fromAgent)} to ${called(handoff.toAgent)}`
    : `${called(approval?.agent ?? "")} asks for ${visible(approval?.action ?? "")}`;
