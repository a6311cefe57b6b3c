// What is particular to service addresses: IPVS, and naming a missing rule as the cause.
import type { IpvsService } from '@podpath/snapshot/wire';
import { knownDevice } from '../cni/index.ts';
import { distinct, groupBy, memoize, type NodeView } from '../view/index.ts';
import { bind } from './conntrack.ts';
import { hasServiceRules, missingRulesets } from './firewall/ruleset.ts';
import type { At, Journey } from './journey.ts';
import { type Packet, socketAddress } from './packet.ts';
import { isLocal } from './route.ts';
import type { FirewallRuleRef } from './types.ts';

type AtNode = At & { node: NodeView };

const NO_BACKEND_RULE = /has no (local )?endpoints|no-endpoint|^reject-chain/;
const UNKNOWN_SERVICE_CHAINS = ['KUBE-IPVS-FILTER', 'cluster-ips-check'];

const ipvsByAddress = memoize((services: readonly IpvsService[]) => groupBy(services, ({ address }) => address));

/** Whether a request still has the service's own address. A node port's address is a node's, and needs no rule yet. */
export function isUntranslated(journey: Journey, packet: Packet): boolean {
  const { to } = journey.flow;
  const isRequest = journey.direction === 'request' && journey.wrappings.length === 0;
  return isRequest && to.kind === 'service' && packet.destination === to.address && !journey.hostOwner(to.address);
}

export function noteBackend(journey: Journey, at: At, backends: string[]): void {
  const { destination: backend, destinationPort: port } = at.packet;
  journey.record.service ??= { backend, port, backends: distinct([...backends, backend]) };
  const among = backends.length > 1 ? `, one of ${backends.length} backends` : '';
  journey.pass(at, `The destination becomes ${socketAddress(backend, port)}${among}`);
}

export function dropUnserved(journey: Journey, at: AtNode, reason: 'no-service-rule' | 'no-backend'): undefined {
  const { destination: address, destinationPort: port, protocol } = at.packet;
  const service = `${protocol} ${socketAddress(address, port)}`;
  const text =
    reason === 'no-backend' ? `kube-proxy has no backend for ${service}` : `No rule leads ${service} to a backend`;
  return journey.drop({ ...at, stage: 'service' }, { reason, address, port }, text);
}

/** Where a firewall only refuses what kube-proxy failed to translate, records that as the cause. */
export function refuseService(journey: Journey, at: AtNode, { rule = '', chain, hook }: FirewallRuleRef): boolean {
  if (NO_BACKEND_RULE.test(rule) || NO_BACKEND_RULE.test(chain)) dropUnserved(journey, at, 'no-backend');
  else if (UNKNOWN_SERVICE_CHAINS.includes(chain) || (hook === 'forward' && isUntranslated(journey, at.packet))) {
    dropUnserved(journey, at, 'no-service-rule');
  }
  return journey.record.drop !== undefined;
}

/** Whether the collected rules are the ones that would translate a service address. */
export function seesServiceRules(node: NodeView, { family }: Packet): boolean {
  const hasBpf = (): boolean | undefined =>
    node.entries('links')?.some(({ name }) => knownDevice(name)?.kind === 'bpf');
  if (!hasServiceRules(node, family) && hasBpf()) return false;
  if (node.link('kube-ipvs0')) return node.has('ipvs');
  return hasServiceRules(node, family) || missingRulesets(node, family).length === 0;
}

/** A BPF datapath translates service addresses itself, by what its agent learns from Kubernetes. */
function followsEndpoints(node: NodeView): boolean {
  return node.entries('agentStatus')?.[0]?.problems.length === 0;
}

/** Goes on as if unseen rules had chosen the pinned backend. With none pinned, the walk ends. */
export function assumeBackend(journey: Journey, node: NodeView, packet: Packet): Packet | undefined {
  const { to } = journey.flow;
  const at = { node, stage: 'service', packet } as const;
  const missing = node.link('kube-ipvs0') ? 'ipvs' : undefined;
  if (to.kind !== 'service' || to.backend === undefined) {
    return journey.unknown(at, 'What translates service addresses here is not in the collected facts', missing);
  }
  const translated = bind(packet, 'destination', { address: to.backend, port: to.backendPort });
  journey.record.service = { backend: to.backend, port: translated.destinationPort, backends: [to.backend] };
  if (followsEndpoints(node)) {
    const backend = socketAddress(to.backend, translated.destinationPort);
    const text = `The destination becomes ${backend}, a ready endpoint. The agent is in step with Kubernetes; its service map is not read`;
    journey.pass({ ...at, packet: translated }, text);
  } else {
    const text = `The service's rules are not seen; ${to.backend} is assumed as its backend`;
    journey.unknown({ ...at, packet: translated }, text, missing);
  }
  return { ...translated, rerouteMark: packet.mark };
}

export function ipvsServiceFor(node: NodeView, packet: Packet): IpvsService | undefined {
  const services = node.entries('ipvs');
  if (!services || packet.connection?.ipvs || packet.isReply || !isLocal(node, packet.destination)) return undefined;
  return ipvsByAddress(services)
    .get(packet.destination)
    ?.find(({ protocol, port }) => protocol === packet.protocol && port === packet.destinationPort);
}

/** IPVS in NAT mode, which is how kube-proxy uses it. */
export function balance(journey: Journey, node: NodeView, packet: Packet, service: IpvsService): Packet | undefined {
  const { to } = journey.flow;
  const backends = service.backends.filter(({ weight }) => weight > 0);
  const chosen = backends.find(({ address }) => to.kind === 'service' && address === to.backend) ?? backends[0];
  const listed = `ipvs ${service.protocol} ${socketAddress(service.address, service.port)}`;
  if (!chosen) return dropUnserved(journey, { node, stage: 'service', packet, entry: listed }, 'no-backend');
  const bound = bind(packet, 'destination', chosen);
  const translated = { ...bound, connection: bound.connection && { ...bound.connection, ipvs: true as const } };
  const entry = `${listed} -> ${socketAddress(chosen.address, chosen.port)}`;
  noteBackend(
    journey,
    { node, stage: 'service', packet: translated, entry },
    backends.map(({ address }) => address),
  );
  return translated;
}
