// Numbers, names and lists as a person reads them.

import { visible } from "./Text";

/** One of Baton's sentences, with its times in local time and its amounts in whole units. */
export const plain = (sentence: string) =>
  sentence
    .replace(/\b\d{4}-\d\d-\d\dT[\d:.]+Z/g, (at) => (Date.parse(at) ? new Date(at).toLocaleString() : at))
    .replace(/\b(\d+) micros\b/g, (_, micros: string) => amount(Number(micros)));

const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const moment = (at: string) => calendar.format(new Date(at));

export const shortId = (id: string) => id.slice(-6);

export const sessionName = ({ id, key, title }: { id: string; key?: string | null; title?: string | null }) =>
  visible(title ?? key ?? `Session ${shortId(id)}`);

export const count = (n: number, noun: string) => `${n} ${noun}${n === 1 ? "" : "s"}`;

/** Baton counts what waits no further. */
const COUNTED = 1000;

/** Of such a `total`, all but those that are `shown`. */
export const howMany = (total: number, shown = 0) =>
  `${(total - shown).toLocaleString("en")}${total < COUNTED ? "" : "+"}`;

export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export const words = (wireName: string) => capital(wireName.replaceAll("_", " "));

export const list = (items: string[]) => new Intl.ListFormat("en").format(items);

const money = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 6 });

/** Budgets are in millionths of whatever unit the engine spends. A division would round the largest. */
export const amount = (micros: number) => money.format(`${micros}e-6` as `${number}`);

/** The millionths in what a person typed, with a point or a comma before the decimals. Throws if that is in doubt. */
export function parseAmount(typed: string): number {
  if (/^[-−]/.test(typed)) throw new Error("A budget cannot be less than zero.");
  if (/^[1-9]\d{0,2},\d{3}$/.test(typed)) {
    const [large, small] = [typed.replace(",", ""), Number(typed.replace(",", "."))];
    throw new Error(`${typed} could mean ${large} or ${small}. Type the one that you mean.`);
  }
  const [, whole = "", decimals = ""] =
    /^(\d*)(?:[.,](\d*))?$/.exec(typed) ??
    /^([1-9]\d{0,2}(?:[,\s]\d{3})+)(?:\.(\d*))?$/.exec(typed) ??
    /^([1-9]\d{0,2}(?:[.\s]\d{3})+)(?:,(\d*))?$/.exec(typed) ??
    [];
  if (!whole && !decimals) throw new Error("Type the budget as a number, such as 1.50.");
  if (/[1-9]/.test(decimals.slice(6))) throw new Error("A budget has at most six decimal places.");
  const micros = Number(whole.replace(/\D/g, "") + decimals.slice(0, 6).padEnd(6, "0"));
  if (!Number.isSafeInteger(micros))
    throw new Error(`A budget is at most ${amount(Number.MAX_SAFE_INTEGER)}.`);
  return micros;
}
