// Sentences and steps that several overlay rules share.
import { isCollected } from '@podpath/snapshot/wire';
import { type Attachment, cniOf, deviceHolding, incompleteTables, routeFact, type Tunnel } from '../../../cni/index.ts';
import type { Evidence, FixStep } from '../../../finding.ts';
import { investigate, NO_DISRUPTION, sh, withKubectl } from '../../../fixes/index.ts';
import { type ClusterView, listOf } from '../../../view/index.ts';
import type { Statement } from '../../rule.ts';
import { endsOf, namesOf, type Pair } from './breaks.ts';

/** Evidence past this many lines is not read, and costs look-ups. */
export const MOST_DETAILS = 8;

/** `a has` or `a and b have`. */
export function subject(names: readonly string[], singular: string, plural: string): string {
  return `${listOf(names)} ${names.length === 1 ? singular : plural}`;
}

export function withAddress({ node, endpoint }: Attachment): string {
  return endpoint ? `${node.name} (${endpoint})` : node.name;
}

export function pathsText(pairs: readonly Pair[]): string {
  return listOf(pairs.map(({ from, to }) => `${from.node.name} → ${to.node.name}`));
}

/** Whether the routes between these nodes were seen, and found right. */
export function tablesAreRight(view: ClusterView, pairs: readonly Pair[]): boolean {
  const incomplete = new Set(incompleteTables(view).map(({ at }) => at));
  return endsOf(pairs).every((at) => isCollected(routeFact(at.node, at.family)) && !incomplete.has(at));
}

/** Says that the routes are not the cause, since operators suspect them first. */
export function routesRuledOut(view: ClusterView, pairs: readonly Pair[]): Statement[] {
  const cni = cniOf(view);
  const incomplete = new Set(incompleteTables(view).map(({ at }) => at));
  const right = namesOf(
    endsOf(pairs).filter((at) => isCollected(routeFact(at.node, at.family)) && !incomplete.has(at)),
  );
  // BPF forwards by maps of its own, so right routes rule nothing out.
  if (right.length === 0 || !cni.routesPerPeer || cni.mode === 'unknown' || cni.traits.forwardsInBpf) return [];
  const quirk = cni.traits.oddRoutes ? ` ${cni.traits.oddRoutes}` : '';
  return [
    {
      text: `The routes to peers on ${listOf(right)} are right.${quirk}`,
      clears: { nodes: right, by: [pairs[0]?.from.family === 6 ? 'routes6' : 'routes'] },
    },
  ];
}

export function blindSpots(view: ClusterView): Evidence[] {
  const { title, traits } = cniOf(view);
  const text = `${title}'s BPF maps and policy verdicts are invisible here, so this rests on the probes.`;
  return traits.forwardsInBpf ? [{ text }] : [];
}

export function underlayDevice({ node, tunnel, endpoint, family }: Attachment): string | undefined {
  const bound = tunnel && node.link(tunnel.device)?.tunnel?.device;
  return bound ?? deviceHolding(node, endpoint) ?? node.defaultRoutes(family)?.find((route) => !route.table)?.device;
}

export function captureFilter({ kind, port }: Tunnel): string {
  return kind === 'ipip' ? 'ip proto 4' : `udp${port ? ` port ${port}` : ''}`;
}

/** Watches one failing path from both ends. */
export function watchTheWire(pairs: readonly Pair[], filter: string): FixStep[] {
  const nodes = namesOf(endsOf(pairs.slice(0, 1)));
  const verify = 'A packet that leaves one node and does not show on the other was lost between them.';
  return investigate(
    'Watch both ends while the probes run',
    nodes,
    [sh`timeout 20 tcpdump -n -i any -c 40 ${filter}`],
    verify,
  );
}

export const LOOK_FOR_POLICIES = withKubectl(
  {
    purpose: 'investigate',
    title: 'Look for a network policy that covers these pods',
    disruption: NO_DISRUPTION,
    verify: 'None should select them.',
  },
  ['kubectl get networkpolicies --all-namespaces'],
);
