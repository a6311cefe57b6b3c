// Turns what people tried by hand into probe results, where both ends can be placed.
import { isIP } from 'node:net';
import type { Capture } from '../capture/index.ts';
import type { ProbeRow } from '../capture/probes-csv.ts';
import { defined } from '../parse/json.ts';
import { toAddress } from '../parse/values.ts';
import type { ProbeKind, ProbeResult } from '../wire/index.ts';
import { type Directory, rangesOf } from './directory.ts';
import { describeOrigin, type Ledger, type Origin } from './ledger.ts';
import { groupBy, listOf } from './lists.ts';
import type { Places } from './place.ts';
import type { Piece } from './split.ts';
import { readTry, type Try } from './tries.ts';

export interface FoundProbe extends ProbeRow {
  origin: Origin;
}

type Aim = Pick<ProbeResult, 'kind' | 'to' | 'address'>;

const isPrivate = rangesOf(
  '10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 fc00::/7 fe80::/10 ::1/128'.split(
    ' ',
  ),
);

/** The service ranges that kubeadm, k3s, kubespray, RKE, EKS and OpenShift use unless told otherwise. */
const isUsualServiceAddress = rangesOf([
  '10.96.0.0/16',
  '10.43.0.0/16',
  '10.233.0.0/18',
  '10.100.0.0/16',
  '172.30.0.0/16',
]);

const isNodePort = (port = 0): boolean => port >= 30_000 && port <= 32_767;

function isClusterName(name: string, directory: Directory): boolean {
  return (
    /^[^.]+$|^kubernetes\.default|\.svc(?:\.|$)|\.cluster\.local\.?$/.test(name) ||
    directory.service(name) !== undefined
  );
}

/** The kind of probe that a connection or a ping amounts to, or why it is none. */
function aimOf({ protocol, target, address: shown, port }: Try, inPod: boolean, directory: Directory): Aim | string {
  const literal = isIP(target) ? target : shown;
  const address = literal && isIP(literal) ? toAddress(literal) : undefined;
  const isPing = protocol === 'icmp' || protocol === 'large';
  const node = address ? directory.nodeAt(address) : directory.nodeCalled(target);
  // A node's address on its pods' bridge or tunnel is reached the way that its pods are.
  const podNode = address && directory.nodeOfPodAt(address);
  if (node && !podNode) {
    if (inPod) return "podpath has no probe from a pod to a node's own address";
    return { kind: !isPing && isNodePort(port) ? 'nodeport' : 'host', to: node, address };
  }
  if (podNode) {
    const fromPod: ProbeKind = protocol === 'large' ? 'pod-large' : isPing ? 'pod-icmp' : 'pod';
    return { kind: inPod ? fromPod : 'host-pod', to: podNode, address };
  }
  const service = directory.service(address ?? target) ?? directory.service(target);
  if (service || (address ? isUsualServiceAddress(address) : isClusterName(target, directory))) {
    if (isPing) return "a service's address need not answer ping, so this shows nothing";
    if (address && service?.externalIps?.includes(address)) return { kind: 'load-balancer', address };
    const to = service && directory.nodeBehind(service);
    return { kind: inPod ? 'service' : 'host-service', to, address: address ?? service?.clusterIps[0] };
  }
  if (address && isPrivate(address)) {
    return `nothing says whose address ${address} is; add \`kubectl get nodes,pods,services -A -o wide\``;
  }
  return { kind: 'egress', address };
}

function lookUpResults(found: Try, inPod: boolean, directory: Directory): ProbeResult[] | string {
  const { target, address, outcome } = found;
  const result = outcome === 'fail' ? 'fail' : 'ok';
  const server = address && aimOf({ protocol: 'udp', target: address }, inPod, directory);
  const aim = typeof server === 'object' ? server : undefined;
  if (aim?.kind === 'pod') return [{ ...aim, kind: 'dns-direct', result }];
  if (aim && aim.kind !== 'service') return [{ ...aim, result }];
  if (!inPod) return "it asks the node's own resolver, not the cluster's";
  const dns: ProbeResult = { kind: 'dns', to: directory.dnsNode, result };
  if (outcome === 'fail') return [dns];
  if (outcome === 'no-such-name') return 'the resolver answered that there is no such name, which may be true';
  if (isClusterName(target, directory)) return [{ ...dns, result: outcome === 'ok' ? 'ok' : 'fail' }];
  return [{ kind: 'dns-upstream', result: outcome === 'ok' ? 'ok' : 'fail' }];
}

function resultsOf(found: Try, inPod: boolean, directory: Directory): ProbeResult[] | string {
  const { protocol, target, outcome } = found;
  if (outcome === undefined || target === '') return 'its output does not show whether the target was reached';
  if (outcome === 'lossy') return 'only some packets were lost; `podpath check` measures that';
  if (protocol === 'dns') return lookUpResults(found, inPod, directory);
  if (outcome === 'unresolved') {
    const exists = inPod && (directory.service(target) !== undefined || target.startsWith('kubernetes.default'));
    if (exists) return [{ kind: 'dns', to: directory.dnsNode, result: 'fail' }];
    return 'the name was not found, which may be a typo or DNS; try `nslookup kubernetes.default` in a pod';
  }
  const aim = aimOf(found, inPod, directory);
  if (typeof aim === 'string') return aim;
  if (outcome === 'refused') return 'the connection was refused: nothing listens there, or a firewall rejects it';
  return [{ ...aim, result: outcome === 'ok' ? 'ok' : 'fail' }];
}

/**
 * People ping where podpath would connect. A ping that fails stands for all traffic between the two pods, unless a
 * connection was tried too. One that passes stands only for itself, since some faults spare ICMP.
 */
function widenFailedPings(probes: FoundProbe[]): FoundProbe[] {
  const pairOf = ({ from, probe }: FoundProbe): string => `${from} ${probe.to}`;
  const connected = new Set(probes.filter(({ probe }) => probe.kind === 'pod').map(pairOf));
  const answered = new Set(
    probes.filter(({ probe }) => probe.kind === 'pod-icmp' && probe.result === 'ok').map(pairOf),
  );
  return probes.map((found) => {
    const { kind, result } = found.probe;
    const standsForAll =
      kind === 'pod-icmp' && result === 'fail' && !connected.has(pairOf(found)) && !answered.has(pairOf(found));
    return standsForAll ? { ...found, probe: { ...found.probe, kind: 'pod' } } : found;
  });
}

/** A pod's failure to get out counts only if its node does get out. A node's own try is no probe by itself. */
function withProvenEgress(probes: (FoundProbe & { inPod: boolean })[], ledger: Ledger): FoundProbe[] {
  const isOfNode = ({ inPod, probe }: (typeof probes)[number]): boolean => !inPod && probe.kind === 'egress';
  const getsOut = new Set(probes.filter((one) => isOfNode(one) && one.probe.result === 'ok').map(({ from }) => from));
  return probes.filter((found) => {
    const { from, probe, origin } = found;
    const isUnproven = probe.kind === 'egress' && probe.result === 'fail' && !getsOut.has(from);
    if (isOfNode(found))
      ledger.read(origin, `the node itself ${probe.result === 'ok' ? 'gets' : 'does not get'} out`, from);
    else if (isUnproven) ledger.passOver(origin, `try the same on ${from} itself, to show that the target is up`, true);
    return !isOfNode(found) && !isUnproven;
  });
}

export function probesInPieces(
  pieces: readonly Piece[],
  places: Places,
  directory: Directory,
  ledger: Ledger,
): FoundProbe[] {
  const probes = pieces.flatMap((piece) => {
    const found = readTry(piece.command?.words ?? [], piece.lines);
    const place = places.of(piece);
    const results = 'unknown' in place ? place.unknown : resultsOf(found, place.inPod, directory);
    if (typeof results !== 'string' && 'node' in place) {
      return results.map((probe) => ({ from: place.node, probe: defined(probe), origin: piece, inPod: place.inPod }));
    }
    ledger.passOver(piece, String(results), found.outcome !== 'ok' && !found.neverRan);
    return [];
  });
  return widenFailedPings(withProvenEgress(probes, ledger));
}

const pathOf = ({ from, probe }: ProbeRow): string => [from, probe.kind, probe.to, probe.address].join(' ');

/** Of two tries of one path the later stands, and the capture's own `probes.csv` stands above both. */
export function addProbes(capture: Capture, probes: readonly FoundProbe[], ledger: Ledger): void {
  for (const [from, own] of groupBy(probes, (found) => found.from)) {
    const node = capture.nodes.get(from) ?? { facts: {} };
    const results = new Map(listOf(node.facts.probes).map((probe) => [pathOf({ from, probe }), probe]));
    const origins = new Map<string, Origin>();
    const order = new Set([...results.keys(), ...own.map(pathOf)]);
    for (const { probe, origin } of own.toReversed()) {
      const path = pathOf({ from, probe });
      const [standing, later] = [results.get(path), origins.get(path)];
      if (standing && standing.result !== probe.result) {
        const other = later ? describeOrigin(later) : "the capture's probes.csv";
        ledger.passOver(origin, `${other} has another result for the same path`, probe.result === 'fail');
        continue;
      }
      results.set(path, probe);
      origins.set(path, later ?? origin);
      ledger.read(
        origin,
        `${probe.kind} probe${probe.to ? ` to ${probe.to}` : ''} ${probe.result === 'ok' ? 'passes' : 'fails'}`,
        from,
      );
    }
    node.facts.probes = [...order].flatMap((path) => results.get(path) ?? []);
    capture.nodes.set(from, node);
  }
}
