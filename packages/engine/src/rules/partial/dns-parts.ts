// Which part of DNS loses or delays look-ups: a server's pod, a node's cache, a node's own way to the service, or the
// upstream. Each is asked on its own, so a part is blamed only if the parts behind it answer well.
import type { ProbeKind } from '@podpath/snapshot/wire';
import { type Count, isSlow, type Measurement, measurementsIn, pairKey, shareOf, total } from '../../loss/index.ts';
import { type ClusterView, dnsEndpoints, dnsNodes, groupBy } from '../../view/index.ts';
import { asksCache } from '../services/dns-cache.ts';

export interface DnsPart {
  part: 'server' | 'cache' | 'client' | 'upstream';
  nodes: string[];
  /** Of a server. Reporters of the first release count all servers as one. */
  address?: string;
  measurements: Measurement[];
  count: Count;
  isLossy: boolean;
}

export type Judge = (count: Count, nodes: readonly string[]) => boolean;

/** An upstream's time swings with what it has cached, so only a long delay is news. */
const SLOW_UPSTREAM_MICROS = 250_000;

/** A service that sends part of its queries to a dead pod loses them too, and that pod's trouble has its own rule. */
function mayMeetDeadPods(view: ClusterView): boolean {
  const hosts = dnsNodes(view);
  const isCutOff = view.probes.faults.some(({ kind, to = '' }) => kind === 'pod' && hosts.includes(to));
  return isCutOff || hosts.some((host) => view.node(host)?.settling ?? true);
}

function isMostlySlow(measurements: readonly Measurement[]): boolean {
  const slow = measurements.filter(
    (one) => isSlow(one) && (one.kind !== 'dns-upstream' || (one.rttMicros ?? 0) >= SLOW_UPSTREAM_MICROS),
  );
  return slow.length > 0 && slow.length >= measurements.length / 2;
}

/** The DNS measurements that the pod network beneath them does not already explain. */
function ownOfDns(view: ClusterView, kind: ProbeKind): Measurement[] {
  const all = measurementsIn(view);
  const ofKind = all.filter((one) => one.kind === kind);
  if (ofKind.length === 0) return [];
  const servers = dnsNodes(view);
  const podPaths = all.filter((one) => one.kind === 'pod');
  const byPair = groupBy(podPaths, ({ from, to = '' }) => pairKey(from, to));
  const bySender = groupBy(podPaths, ({ from }) => from);
  return ofKind.filter((one) => {
    const ways = (one.to === undefined ? servers : [one.to]).map((server) => {
      // In a large cluster the two nodes may not probe each other, and each one's other paths stand in.
      const direct = byPair.get(pairKey(one.from, server));
      return direct ? [direct] : [one.from, server].map((node) => bySender.get(node) ?? []);
    });
    const explains = (way: Measurement[]): boolean =>
      isSlow(one) ? isMostlySlow(way) : total(way).lost >= 3 && shareOf(total(way)) >= shareOf(one) / 4;
    return !ways.flat().some(explains);
  });
}

export function dnsPartsIn(view: ClusterView, isLossy: Judge): DnsPart[] {
  const partOf = (part: DnsPart['part'], nodes: string[], measurements: Measurement[]): DnsPart[] => {
    const count = total(measurements);
    const found = { part, nodes, measurements, count, isLossy: isLossy(count, nodes) };
    return found.isLossy || isMostlySlow(measurements) ? [found] : [];
  };
  const ready = dnsEndpoints(view)?.filter((endpoint) => endpoint.ready);
  const direct = ownOfDns(view, 'dns-direct').filter(
    ({ address }) => address === undefined || (ready?.some((endpoint) => endpoint.address === address) ?? true),
  );

  // A node that has trouble with every server is at fault itself, unless every node has.
  const bySender = groupBy(direct, ({ from }) => from);
  const troubled = [...bySender].flatMap(([node, own]) =>
    own.length > 1 && own.every((one) => partOf('client', [node], [one]).length > 0)
      ? partOf('client', [node], own)
      : [],
  );
  const clients = troubled.length < view.nodes.length / 2 ? troubled : [];
  const atClient = new Set(clients.flatMap(({ nodes }) => nodes));
  const ofServers = direct.filter(({ from }) => !atClient.has(from));
  const servers = [...groupBy(ofServers, ({ address }) => address)].flatMap(([address, own]) => {
    const node = own[0]?.to;
    return partOf('server', node === undefined ? dnsNodes(view) : [node], own).map((part) => ({ ...part, address }));
  });
  if (servers.length > 0) return [...servers, ...clients];

  const isServerDown = view.probes.faults.some(({ kind }) => kind === 'dns-direct');
  if (isServerDown || mayMeetDeadPods(view)) return clients;
  const viaCache = (one: Measurement): boolean => asksCache(view, { ...one, family: 4, ok: true });
  const throughService = ownOfDns(view, 'dns').filter(({ from }) => !atClient.has(from));
  // Samples hold too few queries to each server. What most nodes lose at the service, its servers lose.
  const sampled = throughService.filter((one) => one.isSampled && one.lost > 0 && !viaCache(one));
  if (sampled.length > view.nodes.length / 2) return partOf('server', dnsNodes(view), sampled);
  const inside = throughService.flatMap((one) => partOf(viaCache(one) ? 'cache' : 'client', [one.from], [one]));
  if (clients.length + inside.length > 0) return [...clients, ...inside];

  // A node's cache asks the upstream itself.
  return [...groupBy(ownOfDns(view, 'dns-upstream'), (one) => (viaCache(one) ? one.from : undefined))].flatMap(
    ([node, own]) => partOf('upstream', node === undefined ? dnsNodes(view) : [node], own),
  );
}
