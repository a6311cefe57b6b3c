// A network that loses packets at random, and the counts that its nodes would report.
import type { PathCounts } from '@podpath/snapshot/wire';
import { NOW, Scenario } from './scenario.ts';

/** The share of the packets from one node to another that are lost. */
export type Dropping = (from: string, to: string) => number;

export const toNode =
  (node: string, rate: number): Dropping =>
  (_, to) =>
    to === node ? rate : 0;
export const fromNode =
  (node: string, rate: number): Dropping =>
  (from) =>
    from === node ? rate : 0;
export const together =
  (...parts: Dropping[]): Dropping =>
  (from, to) =>
    1 - parts.reduce((kept, part) => kept * (1 - part(from, to)), 1);

export function between(isA: (node: string) => boolean, isB: (node: string) => boolean, rate: number): Dropping {
  return (from, to) => ((isA(from) && isB(to)) || (isB(from) && isA(to)) ? rate : 0);
}

export function countOn(from: string, to: string, sent: number, dropping: Dropping, random: () => number): PathCounts {
  const [there, back] = [dropping(from, to), dropping(to, from)];
  let [lostOutbound, lostBack] = [0, 0];
  for (let tried = 0; tried < sent; tried++) {
    if (random() < there) lostOutbound++;
    else if (random() < back) lostBack++;
  }
  return { kind: 'pod', to, sent, lost: lostOutbound + lostBack, lostOutbound, rttMicros: 400 };
}

export const DNS_SERVICE = '10.96.0.10';
export const DNS_PODS = [
  { name: 'coredns-1', node: 'n1', address: '10.244.1.53' },
  { name: 'coredns-2', node: 'n2', address: '10.244.2.53' },
];

/** A sound, live cluster of nodes n0, n1, … in full mesh. They are dealt out in turn to the zones z0, z1, …. */
export function mesh(size: number, zones = 1): Scenario {
  const names = Array.from({ length: size }, (_, index) => `n${index}`);
  const scenario = new Scenario({ nodes: new Map(names.map((name) => [name, { facts: {}, lastSeenAt: NOW }])) }).live();
  for (const [index, name] of names.entries()) {
    const labels = { 'topology.kubernetes.io/zone': `z${index % zones}` };
    const kube = { internalIps: [`192.168.0.${index + 10}`], externalIps: [], podCidrs: [], versions: {} };
    scenario.addToCluster('nodes', { name, ready: true, labels, ...kube });
    scenario.set(name, 'routes', [{ destination: '0.0.0.0/0', gateway: '192.168.0.1', device: 'eth0' }]);
    scenario.set(name, 'counts', []).set(name, 'counters', []).set(name, 'starved', []);
    scenario.probe(name, 'dns', 'ok', { address: DNS_SERVICE });
    for (const to of names) if (to !== name) scenario.probe(name, 'pod', 'ok', { to });
  }
  const namespace = 'kube-system';
  const ports = [{ name: 'dns', protocol: 'udp', port: 53 }];
  for (const { name, node, address } of DNS_PODS) {
    scenario.addToCluster('pods', { namespace, name, node, ips: [address], status: 'Running', ready: true });
  }
  const endpoints = DNS_PODS.map(({ node, address }) => ({ node, address, ready: true }));
  return scenario
    .addToCluster('services', { namespace, name: 'kube-dns', type: 'ClusterIP', clusterIps: [DNS_SERVICE], ports })
    .addToCluster('endpointSlices', { namespace, name: 'kube-dns-1', service: 'kube-dns', ports, endpoints });
}

/** Each node that meets loss counts `sent` tries to every peer. With `hosts`, it also counts them between the hosts. */
export function withLoss(scenario: Scenario, dropping: Dropping, random: () => number, sent = 200, hosts?: Dropping) {
  const names = [...scenario.nodes.keys()];
  for (const from of names) {
    const peers = names.filter((to) => to !== from);
    const counts = peers.map((to) => countOn(from, to, sent, dropping, random));
    const ofHosts = hosts ? peers.map((to) => ({ ...countOn(from, to, sent, hosts, random), kind: 'host' })) : [];
    scenario.set(from, 'counts', counts.some(({ lost }) => lost > 0) ? [...counts, ...ofHosts] : []);
  }
  return scenario;
}
