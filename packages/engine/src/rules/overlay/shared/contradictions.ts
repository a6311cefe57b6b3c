// Settings of the CNI that work against its others, as clues.
import { type Attachment, type Contradiction, cniOf } from '../../../cni/index.ts';
import { type ClusterView, groupBy, listOf } from '../../../view/index.ts';
import type { Description } from '../../rule.ts';
import { namesOf } from './breaks.ts';
import type { OverlayClue } from './harm.ts';
import { MOST_DETAILS } from './wording.ts';

export interface Contradicted extends OverlayClue {
  contradiction: Contradiction;
}

export function contradictionAt(at: Attachment, loses: Contradiction['loses']): Contradiction | undefined {
  return at.contradictions?.find((one) => one.loses === loses);
}

/** Whether a peer lacks a route that a setting at this node withholds. Undefined if its routes were not collected. */
export function isWithheldFrom(peer: Attachment, at: Attachment): boolean | undefined {
  const contradiction = contradictionAt(at, 'routes');
  if (!contradiction) return false;
  const lacking = (contradiction.ranges ?? at.podRanges).map((range) =>
    peer.node.routesTo(range)?.every(({ destination }) => destination !== range),
  );
  return lacking.includes(undefined) ? undefined : lacking.includes(true);
}

const LOSSES = { tunnel: 'a tunnel', routes: 'routes to the pods there', sessions: 'BGP peers' };

export function describeContradictions(view: ClusterView, clues: readonly Contradicted[]): Description {
  const cni = cniOf(view);
  const settings = [...groupBy(clues, ({ contradiction }) => contradiction.text).values()]
    .flatMap(([first]) => first?.contradiction ?? [])
    .slice(0, MOST_DETAILS);
  const steps = settings.flatMap(({ fix }) => fix(cni));
  const loss = LOSSES[settings[0]?.loses ?? 'tunnel'];
  return {
    summary: `${cni.title}'s own settings leave ${listOf(namesOf(clues.map(({ at }) => at)))} without ${loss}.`,
    evidence: [
      ...settings.map(({ text }) => ({ text })),
      ...clues.slice(0, MOST_DETAILS).flatMap(({ node, text }) => (text ? [{ node, text }] : [])),
    ],
    seenIn: { cluster: ['cniResources', 'configMaps', 'daemonSets', 'pods'] },
    toConfirm: settings.find(({ doubt }) => doubt)?.doubt,
    fix: [...new Map(steps.map((step) => [JSON.stringify(step), step])).values()],
  };
}
