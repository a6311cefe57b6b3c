import { type ClusterView, familyOf, type Probe } from '../../view/index.ts';
import { podAddressOn } from '../pods.ts';
import type { Flow } from '../types.ts';

const FROM_HOST = ['host', 'host-pod', 'host-service'];
const PROTOCOLS = { 'pod-udp': 'udp', 'pod-large': 'udp', dns: 'udp', 'pod-icmp': 'icmp' };
/** Where the captures' probes were sent. */
const ECHO_PORT = 7799;

/** The packet that a capture's probe sent, where its row says enough. */
export function flowOfProbe(view: ClusterView, probe: Probe): Flow | undefined {
  const { kind, family } = probe;
  const [sender, peer] = [view.node(probe.from), view.node(probe.to)];
  const source = podAddressOn(sender, family);
  const peerAddress =
    kind === 'host'
      ? peer?.kube?.internalIps.find((ip) => familyOf(ip) === family)
      : peer && podAddressOn(peer, family);
  const isToService = ['service', 'host-service', 'dns'].includes(kind);
  const address = probe.address ?? (isToService || kind === 'egress' ? undefined : peerAddress);
  if (!address || !source || kind === 'tunnel') return undefined;
  const toNode = peer
    ? { kind: kind === 'host' ? 'host' : 'pod', node: peer.name, address }
    : { kind: 'outside', address };
  const podMtu = sender.entries('podLinks')?.find(({ name }) => name === 'eth0')?.mtu;
  return {
    from: FROM_HOST.includes(kind)
      ? { kind: 'host', node: sender.name }
      : { kind: 'pod', node: sender.name, address: source },
    to: isToService ? { kind: 'service', address } : toNode,
    protocol: PROTOCOLS[kind],
    port: kind === 'dns' ? 53 : ECHO_PORT,
    size: kind === 'pod-large' ? podMtu : undefined,
  };
}
