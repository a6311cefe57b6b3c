import { type ClusterView, familyOf, type Probe, serviceAt } from '../../view/index.ts';
import { podAddressOn } from '../pods.ts';
import type { Flow } from '../types.ts';

const FROM_HOST = ['host', 'host-pod', 'host-service'];
/** A row does not say which port these were sent to. */
const NOT_WALKED = ['tunnel', 'nodeport', 'load-balancer'];
const PROTOCOLS = {
  'pod-udp': 'udp',
  'pod-large': 'udp',
  dns: 'udp',
  'dns-direct': 'udp',
  'dns-upstream': 'udp',
  'pod-icmp': 'icmp',
};
/** Where the probes were sent in a capture that does not say. */
const ECHO_PORT = 7799;

/** A service's rules match only its own port, so a walk to any other is dropped. */
function portOf(view: ClusterView, { kind }: Probe, address: string): number {
  if (kind.startsWith('dns')) return 53;
  return serviceAt(view, address)?.ports.find(({ protocol }) => protocol === 'tcp')?.port ?? ECHO_PORT;
}

/** The packet that a capture's probe sent, where its row says enough. */
export function flowOfProbe(view: ClusterView, probe: Probe): Flow | undefined {
  const { kind, family } = probe;
  const [sender, peer] = [view.node(probe.from), view.node(probe.to)];
  const isToSender = (other: Probe) => other.kind === 'pod' && other.to === probe.from && other.from !== probe.from;
  const probedAt = view.nodes.flatMap(({ name }) => view.probes.from(name).find(isToSender)?.address ?? []);
  const source = podAddressOn(sender, family, probedAt);
  const peerAddress =
    kind === 'host'
      ? peer?.kube?.internalIps.find((ip) => familyOf(ip) === family)
      : peer && podAddressOn(peer, family);
  const isToService = ['service', 'host-service', 'dns', 'dns-upstream'].includes(kind);
  const address = probe.address ?? (isToService || kind === 'egress' ? undefined : peerAddress);
  if (!address || !source || NOT_WALKED.includes(kind)) return undefined;
  const isToGateway = kind === 'pod' && peer === sender && address !== source;
  const toNode = peer
    ? { kind: kind === 'host' || isToGateway ? 'host' : 'pod', node: peer.name, address }
    : { kind: 'outside', address };
  const podMtu = sender.entries('podLinks')?.find(({ name }) => name === 'eth0')?.mtu;
  return {
    from: FROM_HOST.includes(kind)
      ? { kind: 'host', node: sender.name }
      : { kind: 'pod', node: sender.name, address: source },
    to: isToService ? { kind: 'service', address } : toNode,
    protocol: PROTOCOLS[kind],
    port: portOf(view, probe, address),
    size: kind === 'pod-large' ? podMtu : undefined,
  };
}
