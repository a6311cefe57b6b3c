// Failing probes, gathered into the pairs of nodes between which pod traffic does not flow.
import type { IpFamily, ProbeKind } from '@podpath/snapshot/wire';
import { type Attachment, cniOf } from '../../../cni/index.ts';
import {
  type ClusterView,
  distinct,
  dnsEndpoints,
  groupBy,
  hurtsTraffic,
  kindsWhere,
  meaningOf,
  memoize,
  memoizeLocally,
  type Probe,
} from '../../../view/index.ts';

export interface Pair {
  from: Attachment;
  to: Attachment;
}

export interface Break extends Pair {
  explains: Probe[];
  /** A probe of this very path fails. Otherwise none was tried, and something that rides on the pod network fails. */
  measured: boolean;
}

const PROOF_KINDS = kindsWhere(({ provesPodPath }) => provesPodPath);
const MOST_GUESSED_PEERS = 16;

/** A result without an address is of the cluster's first family. */
export function familyOfProbe(view: ClusterView, probe: Probe): IpFamily {
  return probe.address === undefined ? (cniOf(view).families[0] ?? 4) : probe.family;
}

const probesByPeer = memoize((probes: readonly Probe[]) => groupBy(probes, (probe) => probe.to));

function resultsBetween(view: ClusterView, { from, to }: Pair): Probe[] {
  return probesByPeer(view.probes.from(from.node.name)).get(to.node.name) ?? [];
}

/** The results of one kind, in any family, from one node to another. */
export function resultsOf(view: ClusterView, kind: ProbeKind, pair: Pair): Probe[] {
  return resultsBetween(view, pair).filter((probe) => probe.kind === kind);
}

/** Whether a kind of probe passes from one node's pod to another's. Undefined if it was not tried. */
export function passes(view: ClusterView, kind: ProbeKind, pair: Pair): boolean | undefined {
  const results = resultsOf(view, kind, pair).filter((probe) => familyOfProbe(view, probe) === pair.from.family);
  return results.length === 0 ? undefined : results.every((probe) => probe.ok);
}

export function reversed({ from, to }: Pair): Pair {
  return { from: to, to: from };
}

/** One connection needs packets both ways, so one that opens proves both nodes' tables and the path. */
export function isDeadBothWays(view: ClusterView, pair: Pair): boolean {
  const back = resultsBetween(view, reversed(pair));
  return !back.some(
    (probe) => probe.ok && PROOF_KINDS.includes(probe.kind) && familyOfProbe(view, probe) === pair.from.family,
  );
}

/** The nodes that a failing probe may have been on its way to. */
function farEnds(view: ClusterView, probe: Probe): string[] {
  if (probe.kind === 'pod') return distinct([probe.to]);
  if (!view.state.probedByHand || !meaningOf(probe).standsInForPod) return [];
  if (view.probes.passes({ kind: probe.kind, from: probe.from, to: probe.from }) === false) return [];
  if (probe.to !== undefined) return [probe.to];
  if (probe.kind !== 'dns' || view.probes.passes({ kind: 'pod', from: probe.from }) !== undefined) return [];
  const servers = distinct(dnsEndpoints(view)?.map((endpoint) => endpoint.node) ?? []);
  return servers.length > 0 ? servers : view.nodes.slice(0, MOST_GUESSED_PEERS).map((node) => node.name);
}

function findBreaks(view: ClusterView, probes: readonly Probe[]): Break[] {
  const cni = cniOf(view);
  const byPair = new Map<string, Break>();
  for (const probe of probes) {
    for (const far of farEnds(view, probe)) {
      const family = familyOfProbe(view, probe);
      const [from, to] = [cni.attachment(probe.from, family), cni.attachment(far, family)];
      if (!from || !to || from === to || from.node.settling || to.node.settling) continue;
      const key = JSON.stringify([probe.from, far, family]);
      const known = byPair.get(key) ?? { from, to, explains: [], measured: false };
      known.explains.push(probe);
      known.measured ||= probe.kind === 'pod';
      byPair.set(key, known);
    }
  }
  const isUntried = (pair: Pair): boolean =>
    passes(view, 'pod', pair) === undefined && !PROOF_KINDS.some((kind) => passes(view, kind, pair));
  const inOrder = [...byPair.keys()].sort().flatMap((key) => byPair.get(key) ?? []);
  return inOrder.filter((found) => found.measured || isUntried(found));
}

const breaksByList = memoize((view: ClusterView) =>
  memoizeLocally((probes: readonly Probe[]) => findBreaks(view, probes)),
);

export function breaksIn(view: ClusterView, probes: readonly Probe[]): Break[] {
  return breaksByList(view)(probes);
}

/** The pairs in which the sender's host cannot reach the receiver's pods, while no `pod` probe of the sender fails. */
export const hostBreaks = memoize((view: ClusterView): Break[] => {
  const cni = cniOf(view);
  return view.probes.faults.flatMap((probe) => {
    if (probe.kind !== 'host-pod') return [];
    const family = familyOfProbe(view, probe);
    const [from, to] = [cni.attachment(probe.from, family), cni.attachment(probe.to, family)];
    if (!from || !to || from === to || from.node.settling || to.node.settling) return [];
    return passes(view, 'pod', { from, to }) === false ? [] : [{ from, to, explains: [probe], measured: true }];
  });
});

/** The breaks among some failures, between nodes that have no other fault either way. */
export function breaksWithin(view: ClusterView, probes: readonly Probe[]): Break[] {
  const known = new Set(probes);
  const isKnown = (probe: Probe): boolean => probe.ok || known.has(probe) || !hurtsTraffic(probe);
  return breaksIn(view, probes).filter((cut) =>
    [cut, reversed(cut)].every((pair) => resultsBetween(view, pair).every(isKnown)),
  );
}

export function namesOf(attachments: readonly Attachment[]): string[] {
  return distinct(attachments.map(({ node }) => node.name)).sort();
}

export function endsOf(pairs: readonly Pair[]): Attachment[] {
  return distinct(pairs.flatMap(({ from, to }) => [from, to]));
}

/** Whether a `host` or `tunnel` probe reached the address that the receiver advertises. Undefined if none tried it. */
export function reachesEndpoint(view: ClusterView, kind: 'host' | 'tunnel', pair: Pair): boolean | undefined {
  const { endpoint, node } = pair.to;
  // A result with no address can only be of the endpoint if the node has no other.
  const listed = [...(node.kube?.internalIps ?? []), ...(node.kube?.externalIps ?? [])];
  const onlyAddress = !node.kube?.masked && listed.every((own) => own === endpoint);
  const results = resultsOf(view, kind, pair).filter(({ address }) =>
    address === undefined ? onlyAddress : address === endpoint,
  );
  return results.length === 0 ? undefined : results.some((probe) => probe.ok);
}

/** Whether either host reaches the other, at any address. Undefined if neither tried. */
export function hostsConnect(view: ClusterView, pair: Pair): boolean | undefined {
  const both = (kind: ProbeKind): Probe[] => [...resultsOf(view, kind, pair), ...resultsOf(view, kind, reversed(pair))];
  const hosts = both('host');
  if ([...hosts, ...both('tunnel')].some((probe) => probe.ok)) return true;
  return hosts.length === 0 ? undefined : false;
}

/** A pod that cannot reach its own gateway says nothing of the network between nodes. */
export function leavesItsNode(view: ClusterView, { from, to }: Pair): boolean {
  return [from, to].every((end) => passes(view, 'pod', { from: end, to: end }) !== false);
}
