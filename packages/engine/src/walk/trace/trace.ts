import type { ClusterState, IpFamily, KubeService, ServicePort } from '@podpath/snapshot/wire';
import { ClusterView, distinct, familyOf, formatIp, listOf, parseIp } from '../../view/index.ts';
import type { Destination, Flow, Origin, Protocol, ServiceEndpoint, Walk } from '../types.ts';
import { walk } from '../walk.ts';
import { TraceError } from './error.ts';
import { lookUpEnd, type Named } from './names.ts';
import { type JudgedWalk, withPolicies } from './policy-step.ts';
import { endedBy, troubleWith } from './service-health.ts';

export const TRACE_PROTOCOLS: readonly Protocol[] = ['tcp', 'udp', 'sctp', 'icmp'];

export interface TraceOptions {
  /** The default is a service port's own, and else `tcp`. */
  protocol?: Protocol;
  port?: number;
  /** The default is the first family that both ends have. */
  family?: IpFamily;
  /** The whole IP packet in bytes. */
  size?: number;
  /** The address of the service's backend to follow. */
  backend?: string;
}

export interface Trace extends JudgedWalk {
  flow: Flow;
  /** The outcome, and what was assumed or not checked. */
  summary: string;
}

const MIN_PACKET_BYTES = 48;
const MAX_16_BITS = 65_535;

function checkRange(what: string, value: number | undefined, lowest: number): void {
  if (value === undefined || (Number.isInteger(value) && value >= lowest && value <= MAX_16_BITS)) return;
  throw new TraceError('invalid', `the ${what} must be a whole number from ${lowest} to ${MAX_16_BITS}`);
}

function chooseAddresses(
  from: Named,
  to: Named,
  family: IpFamily | undefined,
): { source?: string; destination: string } {
  const sourceIn = (wanted: IpFamily): string | undefined =>
    from.addresses.find((address) => familyOf(address) === wanted);
  const routeChooses = from.kind === 'host' && from.isAnyAddress;
  const destination = to.addresses.find(
    (address) => familyOf(address) === (family ?? familyOf(address)) && (routeChooses || sourceIn(familyOf(address))),
  );
  if (destination) return { destination, source: routeChooses ? undefined : sourceIn(familyOf(destination)) };
  throw new TraceError(
    'invalid',
    family ? `both ends need an IPv${family} address` : 'the ends have no IP family in common',
  );
}

function servicePort(service: KubeService, typed: string | undefined, protocol: Protocol | undefined): ServicePort {
  const isAsked = ({ name, port }: ServicePort): boolean =>
    typed === undefined || typed === name || typed === String(port);
  const found = service.ports.find((port) => isAsked(port) && port.protocol === (protocol ?? port.protocol));
  if (found) return found;
  const ports =
    listOf(
      service.ports.map(({ port, protocol }) => `${port}/${protocol}`),
      8,
    ) || 'none';
  const asked = [protocol, 'port', typed].filter(Boolean).join(' ');
  throw new TraceError('not-found', `service ${service.namespace}/${service.name} has no ${asked}; it has ${ports}`);
}

/** Pins the asked backend, or else a ready one, which stands in where the service's rules are not seen. */
function pinBackend(view: ClusterView, end: ServiceEndpoint, service: KubeService, port: ServicePort): ServiceEndpoint {
  const slices = view
    .entries('endpointSlices')
    ?.filter((slice) => slice.namespace === service.namespace && slice.service === service.name);
  const isThisPort = ({ name, protocol }: ServicePort): boolean => name === port.name && protocol === port.protocol;
  const ready = slices
    ?.flatMap(({ ports, endpoints }) => (ports.some(isThisPort) ? endpoints : []))
    .find(({ address, ready }) => ready && familyOf(address) === familyOf(end.address));
  const backendPort = slices?.flatMap(({ ports }) => ports).find(isThisPort)?.port;
  return { ...end, backend: end.backend ?? ready?.address, backendPort };
}

function readBackend(to: Named, typed: string | undefined): string | undefined {
  if (typed === undefined) return undefined;
  if (to.kind !== 'service') throw new TraceError('invalid', 'a backend can be chosen only for a service');
  const ip = parseIp(typed);
  if (!ip) throw new TraceError('invalid', 'the backend must be an IP address');
  return formatIp(ip);
}

function target(
  view: ClusterView,
  to: Named,
  address: string,
  options: TraceOptions,
): Pick<Flow, 'to' | 'protocol' | 'port'> {
  if (to.port && options.port && to.port !== String(options.port)) {
    throw new TraceError('invalid', `two ports are given: ${to.port} and ${options.port}`);
  }
  const typedPort = to.port ?? options.port?.toString();
  const backend = readBackend(to, options.backend);
  if (to.kind === 'service' && to.service) {
    const port = servicePort(to.service, typedPort, options.protocol);
    const protocol = TRACE_PROTOCOLS.find((known) => known === port.protocol);
    return { to: pinBackend(view, { kind: 'service', address, backend }, to.service, port), protocol, port: port.port };
  }
  const { protocol = 'tcp' } = options;
  const declared = to.declared?.find((own) => own.protocol === protocol && [undefined, own.name].includes(typedPort));
  const port = typedPort === undefined ? undefined : (declared?.port ?? Number(typedPort));
  checkRange('port', port, 1);
  if (protocol === 'icmp' && port !== undefined) throw new TraceError('invalid', 'ICMP has no ports');
  if (to.kind === 'service') return { to: { kind: 'service', address, backend }, protocol, port };
  const end: Destination =
    to.kind === 'outside' ? { kind: to.kind, address } : { kind: to.kind, node: to.node, address };
  return {
    to: end,
    protocol,
    port: port ?? (to.kind === 'pod' && protocol !== 'icmp' ? (to.defaultPort ?? declared?.port) : undefined),
  };
}

function origin(from: Named, address: string | undefined): Origin {
  if (from.kind === 'service')
    throw new TraceError('invalid', 'a trace cannot start at a service; name one of its pods');
  if (from.port) throw new TraceError('invalid', 'a port belongs to the destination, not to the source');
  if (from.kind === 'host') return { kind: 'host', node: from.node, address };
  return from.kind === 'pod'
    ? { kind: 'pod', node: from.node, address: address ?? '' }
    : { kind: 'outside', address: address ?? '' };
}

export function summarise({ outcome, drop, completed, hops }: Walk): string {
  if (drop?.reason === 'policy') return `${drop.text}.`;
  if (drop) {
    const caveat = drop.afterUnknown ? ', unless an earlier step that could not be judged decides otherwise' : '';
    return `The ${drop.direction}${drop.tunnel ? "'s outer packet" : ''} is dropped on ${drop.node}${caveat}. ${drop.text}.`;
  }
  if (outcome === 'delivered') return 'The request and its reply pass every table.';
  if (completed) return 'No table that could be judged drops the request or its reply, but some steps are unknown.';
  return `The packet cannot be followed to its end. ${hops.findLast(({ verdict }) => verdict === 'unknown')?.text}.`;
}

/** What the outcome does not say already. */
function aboutPolicies({ policy, drop, outcome, notChecked }: JudgedWalk): string | undefined {
  if (!policy) {
    const isUnread = !drop && notChecked.some(({ fact }) => fact === 'policies');
    return isUnread ? 'Network policies were not collected, so they are not checked.' : undefined;
  }
  if (policy.verdict === 'allowed') return outcome === 'delivered' ? 'No network policy denies it.' : undefined;
  return drop?.reason === 'policy' ? undefined : policy.reason;
}

/** Walks a packet between two ends, named as people type them. Throws a `TraceError` for a mistake in the question. */
export function trace(state: ClusterState, from: string, to: string, options: TraceOptions = {}): Trace {
  const { protocol, port, family, size } = options;
  if (protocol && !TRACE_PROTOCOLS.includes(protocol))
    throw new TraceError('invalid', `the protocol must be one of ${TRACE_PROTOCOLS.join(', ')}`);
  checkRange('port', port, 1);
  checkRange('size', size, MIN_PACKET_BYTES);
  const view = new ClusterView(state);
  const [start, end] = [lookUpEnd(view, from, true), lookUpEnd(view, to, false)];
  if (start.kind === 'outside' && end.kind === 'outside')
    throw new TraceError('invalid', 'neither end is known in the cluster');
  const { source, destination } = chooseAddresses(start, end, family);
  const flow: Flow = { from: origin(start, source), ...target(view, end, destination, options), size };
  const result = walk(view, flow);
  const backend = readBackend(end, options.backend);
  if (backend && result.service && result.service.backend !== backend) {
    throw new TraceError(
      'not-found',
      `the rules do not lead to ${backend}, only to ${listOf(result.service.backends, 8)}`,
    );
  }
  const service = end.kind === 'service' ? end.service : undefined;
  const trouble = service && troubleWith(view, service, servicePort(service, String(flow.port), flow.protocol));
  const judged = withPolicies(view, flow, endedBy(trouble, flow, result), { from: start.party, to: end.party });
  const told = trouble?.isFatal && judged.drop ? [trouble.text, summarise(judged)] : [summarise(judged), trouble?.text];
  const summary = distinct([...told, aboutPolicies(judged), start.note, end.note]).join(' ');
  return { summary, flow, ...judged };
}
