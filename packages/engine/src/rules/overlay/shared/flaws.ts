// A flaw is a setting seen to be wrong. Probes decide what it amounts to.
import { type Attachment, cniOf } from '../../../cni/index.ts';
import { type ClusterView, groupBy, memoize } from '../../../view/index.ts';
import type { Cause, RuleContext } from '../../rule.ts';
import { type Break, breaksIn, familyOfProbe, hostBreaks, namesOf, probesOf } from './breaks.ts';

export interface Flaw {
  at: Attachment;
  /** Whether it would cut this node off from a peer. */
  hurts(peer: Attachment): boolean;
  /** It is a separate flaw for each peer, so traffic to one says nothing of another. */
  perPeer?: boolean;
  /** Whether it would cut this node's host off from a peer's pods, even if its own pods get there. */
  hurtsHost?(peer: Attachment): boolean;
  /** It is often harmless, so only failing probes make it a fault. */
  needsFailure?: boolean;
  /** It rests on a guess at a missing fact, and is not worth a mention while traffic flows. */
  isGuess?: boolean;
}

export type Description = Pick<Cause, 'summary' | 'evidence' | 'fix'> & Partial<Pick<Cause, 'nodes' | 'toConfirm'>>;

/** Faults that leave a CNI's state wrong in their wake. */
const DEEPER_RULES = ['node-down', 'cni-agent-down', 'cni-leftover', 'cidr-overlap', 'pod-cidr-mismatch'];

const breaksByNode = memoize((breaks: readonly Break[]) => {
  const ends = breaks.flatMap((found) => [
    { at: found.from, peer: found.to, found },
    { at: found.to, peer: found.from, found },
  ]);
  return groupBy(ends, ({ at }) => at);
});

/** For each node, the peers with which a connection has opened, either way. */
export const connectedPeers = memoize((view: ClusterView): Map<Attachment, Set<Attachment>> => {
  const cni = cniOf(view);
  const peers = new Map(cni.attachments.map((at) => [at, new Set<Attachment>()]));
  for (const { name } of view.nodes) {
    for (const probe of view.probes.from(name)) {
      if (!probe.ok || probe.kind !== 'pod' || probe.to === name) continue;
      const family = familyOfProbe(view, probe);
      const [from, to] = [cni.attachment(name, family), cni.attachment(probe.to, family)];
      if (!from || !to) continue;
      peers.get(from)?.add(to);
      peers.get(to)?.add(from);
    }
  }
  return peers;
});

const hostBreaksBySender = memoize((view: ClusterView) => groupBy(hostBreaks(view), ({ from }) => from));

interface Effect {
  state: 'failing' | 'untested' | 'harmless' | 'consequence';
  breaks: Break[];
}

function effectOf({ view, explainedBy }: RuleContext, flaw: Flaw, deeper: readonly string[]): Effect {
  const { at } = flaw;
  const connected = connectedPeers(view).get(at) ?? new Set();
  // Live results arrive node by node, so a passing one may merely be a second older than a failing one.
  const trustsPassing = view.state.timeless || flaw.needsFailure === true;
  const ofPods = (breaksByNode(breaksIn(view, view.probes.faults)).get(at) ?? [])
    .filter(({ peer }) => flaw.hurts(peer) && !(trustsPassing && connected.has(peer)))
    .map(({ found }) => found);
  const overruled = [...connected].some((peer) => flaw.hurts(peer));
  const ofHost =
    hostBreaksBySender(view)
      .get(at)
      ?.filter(({ to }) => flaw.hurtsHost?.(to)) ?? [];
  const breaks = overruled && trustsPassing && !flaw.perPeer ? ofHost : [...ofPods, ...ofHost];
  if (breaks.length > 0) {
    const follows = probesOf(breaks).every((probe) => deeper.includes(explainedBy(probe) ?? ''));
    return { state: follows ? 'consequence' : 'failing', breaks };
  }
  const isAtRisk = (peer: Attachment): boolean =>
    peer !== at && peer.family === at.family && !peer.node.settling && flaw.hurts(peer);
  const untested = !overruled && !flaw.needsFailure && cniOf(view).attachments.some(isAtRisk);
  return { state: untested ? 'untested' : 'harmless', breaks: [] };
}

/**
 * The one cause that some flaws make: critical where probes fail, a warning where none tried the path, and only
 * `info` where traffic flows. A flaw whose failures a rule in `followsFrom` has explained is that rule's doing.
 */
export function causeOf<Kind extends Flaw>(
  context: RuleContext,
  flaws: readonly Kind[],
  describe: (flaws: Kind[], breaks: Break[]) => Description,
  followsFrom: readonly string[] = [],
): Cause[] {
  const deeper = [...DEEPER_RULES, ...followsFrom];
  const judged = flaws
    .filter(({ at }) => !at.node.settling)
    .map((flaw) => ({ flaw, ...effectOf(context, flaw, deeper) }));
  const some = (wanted: Effect['state']): boolean => judged.some(({ state }) => state === wanted);
  // Where all the flaws that probes tried are another rule's doing, so are those that none tried.
  if (some('consequence') && !some('failing')) return [];
  const harmful = judged.filter(({ state }) => state === 'failing' || state === 'untested');
  const reported = harmful.length > 0 ? harmful : judged.filter(({ flaw }) => !flaw.isGuess);
  if (reported.length === 0) return [];
  const breaks = [...new Set(harmful.flatMap((effect) => effect.breaks))];
  const chosen = reported.map(({ flaw }) => flaw);
  const { nodes = namesOf(chosen.map(({ at }) => at)), toConfirm, ...description } = describe(chosen, breaks);
  const base = { ...description, nodes, explains: probesOf(breaks) };
  if (harmful.length === 0) {
    const harm = 'No probe fails because of this, so it is only a risk.';
    return [
      {
        ...base,
        severity: 'info',
        confidence: 'possible',
        harm,
        toConfirm: 'It matters only if pod probes start to fail.',
      },
    ];
  }
  if (breaks.some((found) => found.measured) && toConfirm === undefined) {
    return [{ ...base, severity: 'critical', confidence: 'confirmed' }];
  }
  return [
    {
      ...base,
      severity: breaks.length > 0 ? 'critical' : 'warning',
      confidence: 'likely',
      toConfirm: toConfirm ?? "Connect from a pod on a named node to a pod on another node, by the pod's address.",
      ...(breaks.length === 0 && {
        harm: 'By the tables, pod traffic between nodes fails here. No probe has tried it.',
      }),
    },
  ];
}
