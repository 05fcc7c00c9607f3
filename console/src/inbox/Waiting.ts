// The cards on screen. Each keeps its place until the user clears it, and a new one takes only a free place at the end.

import * as reads from "../api/reads";
import type { Wire } from "../api/types";
import { refresh } from "../hooks/useQuery";
import { type Filter, isUndecided, type Item, oldest } from "./item";

export const PAGE = 25;
/** So many ids fit in an address. */
const IDS = 100;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** What a card needs of its own project, which may not be the one on screen. */
export interface Home {
  policy: Wire["Policy"];
  names: ReadonlyMap<string, string>;
}

export class Waiting {
  #places = PAGE;
  #held?: Map<string, Item>;
  #cleared = new Set<string>();
  #homes = new Map<string, Home>();

  /** The card of the id `linked` comes first, whatever the filter and whether or not it waits. */
  constructor(
    private readonly filter: Filter,
    private readonly linked?: string,
  ) {}

  showMore = () => {
    this.#places += PAGE;
    refresh();
  };

  clear = (items: Item[]) => {
    for (const { id } of items) this.#cleared.add(id);
    this.#places = PAGE;
    refresh();
  };

  isShown = ({ id }: Item) => !this.#cleared.has(id);

  async #learn(projectId: string) {
    const known = this.#homes.get(projectId)?.policy;
    const [policy, names] = await Promise.all([known ?? reads.policy(projectId), reads.names(projectId)]);
    this.#homes.set(projectId, { policy, names });
  }

  #isStrange = ({ projectId, settledBy }: Item) => {
    const home = this.#homes.get(projectId);
    return !home || (settledBy?.kind === "user" && !home.names.has(settledBy.id));
  };

  read = async () => {
    const held = new Map([...(this.#held ?? [])].filter(([, item]) => this.isShown(item)));
    const places = Math.max(this.#places, held.size);
    const { items: listed, total, goesOn } = await oldest(this.filter, places);

    const followed = this.#held
      ? [...held.values()].filter((item) => isUndecided(item) && !item.isGone).map(({ id }) => id)
      : [this.linked ?? ""].filter((id) => UUID.test(id));
    const missing = followed.filter((id) => !listed.some((item) => item.id === id));
    const found: Item[] = [];
    for (let at = 0; at < missing.length; at += IDS) {
      found.push(...(await oldest({ ids: missing.slice(at, at + IDS).join() }, IDS)).items);
    }
    const fresh = [...found, ...listed];
    const strange = new Set(fresh.filter(this.#isStrange).map(({ projectId }) => projectId));
    await Promise.all([...strange].map((id) => this.#learn(id)));

    for (const [id, item] of held) {
      if (missing.includes(id)) held.set(id, { ...item, waits: false, isGone: true });
    }
    const first = this.#held ? [] : fresh.filter(({ id }) => id === this.linked);
    for (const item of [...first, ...fresh]) {
      if (held.has(item.id) || (held.size < places && this.isShown(item))) held.set(item.id, item);
    }
    this.#held = held;
    return {
      held: [...held.values()],
      total,
      homes: this.#homes,
      hasMore: (goesOn || listed.some(({ id }) => !held.has(id))) && held.size >= places,
      isLinkDead: Boolean(this.linked && !held.has(this.linked) && !this.#cleared.has(this.linked)),
    };
  };
}
