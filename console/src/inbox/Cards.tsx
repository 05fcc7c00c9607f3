// The list of cards, under a line that counts them.

import { useEffect, useState } from "preact/hooks";
import { NamesContext, PolicyContext, useMay } from "../hooks/context";
import { useQuery } from "../hooks/useQuery";
import { howMany } from "../ui/format";
import { Empty, Loaded, Notice } from "../ui/states";
import { Card } from "./Card";
import { type Filter, isEditable } from "./item";
import { focusCard, useCardKeys } from "./keys";
import { Waiting } from "./Waiting";

const Keys = ({ hasEdits }: { hasEdits: boolean }) => (
  <p class="keys muted">
    <span>
      <kbd>J</kbd> <kbd>K</kbd> move
    </span>
    {useMay("developer") &&
      Object.entries({ A: "say yes", ...(hasEdits && { E: "edit" }), R: "reject", N: "note" }).map(
        ([key, deed]) => (
          <span key={key}>
            <kbd>{key}</kbd> {deed}
          </span>
        ),
      )}
  </p>
);

interface Props {
  filter: Filter;
  linked?: string;
  isNarrowed: boolean;
}

/** Another filter or link needs another `key`. */
export function Cards({ filter, linked, isNarrowed }: Props) {
  const [waiting] = useState(() => new Waiting(filter, linked));
  const { data, error } = useQuery(waiting.read);
  const [, redraw] = useState({});
  const hasLoaded = Boolean(data);
  useCardKeys();
  useEffect(() => {
    if (linked && !document.activeElement?.closest("[role=search], dialog")) focusCard(linked);
  }, [linked, hasLoaded]);
  return (
    // A notice above the cards would move them, so a later failure goes in the line that counts them.
    <Loaded query={data ? { data } : { error }}>
      {({ held, total, homes, hasMore, isLinkDead }) => {
        // The cards close up at the click, and not when the next read comes back.
        const items = held.filter(waiting.isShown);
        const settled = items.filter(({ waits }) => !waits);
        const clear = () => {
          waiting.clear(settled);
          redraw({});
        };
        return (
          <>
            {isLinkDead && (
              <Notice tone="warn">
                This link leads to nothing in your projects. Its conversation may have been erased.
              </Notice>
            )}
            {(items.length > 0 || error) && (
              <div class="toolbar">
                <span class={`clipped ${error ? "unsent" : "muted"}`} role="status" title={error?.message}>
                  {error
                    ? `This may be out of date. ${error.message}`
                    : `${howMany(total)} waiting, oldest first`}
                </span>
                {settled.length > 0 && (
                  <button class="quiet" onClick={clear}>
                    Clear {settled.length} settled
                  </button>
                )}
                <Keys hasEdits={items.some((item) => isEditable(item, homes.get(item.projectId)?.policy))} />
              </div>
            )}
            {items.length === 0 && (
              <Empty icon="inbox" title={isNarrowed ? "Nothing matches" : "Nothing is waiting"}>
                <p>
                  {isNarrowed
                    ? "Try other words, or fewer filters."
                    : "When an agent asks for something that no rule decides, it appears here."}
                </p>
              </Empty>
            )}
            {items.map((item) => (
              <PolicyContext.Provider key={item.id} value={homes.get(item.projectId)?.policy ?? {}}>
                <NamesContext.Provider value={homes.get(item.projectId)?.names ?? new Map()}>
                  <Card item={item} namesProject={item.projectId !== filter.projectId} />
                </NamesContext.Provider>
              </PolicyContext.Provider>
            ))}
            {hasMore && <button onClick={waiting.showMore}>Show more</button>}
          </>
        );
      }}
    </Loaded>
  );
}
