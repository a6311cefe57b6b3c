// Which of the many changes around a fault bear on it: those that touch what its finding talks about.
import type { Finding, StateChange } from '../finding.ts';
import { RULES } from '../rules/graph.ts';

const MOST_CHANGES = 6;

/** Addresses, devices, MACs and setting names: words with a digit or an inner dot, dash or underscore. */
function identifiersIn(text: string): Set<string> {
  const words = text.toLowerCase().match(/[a-z0-9][\w.:/-]*\w/g) ?? [];
  return new Set(words.filter((word) => word.length > 3 && /[\d._-]/.test(word)));
}

/** `KIND NAMESPACE/NAME` or `KIND NAME`. */
const POLICY = /\b[A-Z]\w*Policy (?:([a-z\d-]+)\/)?[a-z\d](?:[\w.-]*\w)?/g;

/** Deleting or narrowing a policy that admitted the traffic also denies it, and the finding cannot name that one. */
function relevanceOfPolicy(said: string, { text }: StateChange): number {
  const named = [...said.matchAll(POLICY)];
  const [ref, namespace] = [...text.matchAll(POLICY)][0] ?? [];
  if (named.some(([own]) => own === ref)) return 4;
  return named.length > 0 && (namespace === undefined || said.includes(` ${namespace}/`)) ? 2 : 0;
}

/** Zero for a change that has nothing to do with the finding. */
function relevanceTo(finding: Finding): (change: StateChange) => number {
  const { node = [], cluster = [] } = RULES.find(({ id }) => id === finding.rule)?.needs ?? {};
  const needed = new Set<string>([...node, ...cluster]);
  const said = [finding.summary, ...finding.evidence.map(({ text }) => text)].join(' ');
  const mentioned = identifiersIn(said);
  for (const name of [...finding.nodes, ...finding.impact.nodes]) mentioned.delete(name.toLowerCase());
  return (change) => {
    const { fact, text } = change;
    if (fact === 'policies') return relevanceOfPolicy(said, change);
    const shared = [...identifiersIn(text)].filter((word) => mentioned.has(word)).length;
    return fact === 'probes' ? 0 : 2 * shared + Number(needed.has(fact));
  };
}

/** The most relevant first; among equals, in the order given. */
export function changesThatMatter(finding: Finding, changes: readonly StateChange[]): StateChange[] {
  const relevance = relevanceTo(finding);
  const ranked = changes.map((change) => ({ change, score: relevance(change) })).sort((a, b) => b.score - a.score);
  const least = Math.max(1, (ranked[0]?.score ?? 0) / 2);
  return ranked.flatMap(({ change, score }) => (score >= least ? change : [])).slice(0, MOST_CHANGES);
}

/** `changes` are newest first. Where none bears on the finding, a new version or a reboot is still worth knowing of. */
export function lastRelevantChange(finding: Finding, changes: readonly StateChange[]): StateChange[] {
  const relevant = changesThatMatter(finding, changes);
  const candidates = relevant.length > 0 ? relevant : changes.filter(({ fact }) => fact === 'host' || fact === 'nodes');
  return candidates.toSorted((a, b) => Date.parse(b.at) - Date.parse(a.at)).slice(0, 1);
}
