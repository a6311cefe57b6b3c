// The packets that a probe stands for. A capture often leaves out addresses and ports, which are then worked out.
import type { IpFamily, KubeService } from '@podpath/snapshot/wire';
import { cniOf, primaryAddress } from '../cni/index.ts';
import {
  addressIn,
  type ClusterView,
  dnsPortAt,
  dnsService,
  familyOf,
  isProbePod,
  isRoutable,
  meaningOf,
  memoize,
  type Probe,
  probeService,
  serviceAt,
} from '../view/index.ts';
import type { Destination, Flow, Origin } from '../walk/index.ts';

/** Stands for "somewhere on the internet" where a capture does not say. */
export const ANY_OUTSIDE_ADDRESS: Record<IpFamily, string> = { 4: '203.0.113.254', 6: '2001:db8:ffff::fffe' };
const FIRST_POD_OFFSET = 2;
const MOST_BACKENDS = 3;

type Target = Omit<Flow, 'from'>;

const inFamily = (addresses: readonly (string | undefined)[] | undefined, family: IpFamily): string | undefined =>
  addresses?.find((address) => address !== undefined && familyOf(address) === family);

const probedAddresses = memoize((view: ClusterView) => {
  const towardsPods = view.probes.failing.filter(({ kind, from, to }) => kind === 'pod' && from !== to);
  return new Map(towardsPods.map(({ to, family, address }) => [`${family} ${to}`, address]));
});

/** The address of the pod that probes from a node; failing that, one that such a pod could have. */
export function podAddressOf(view: ClusterView, name: string, family: IpFamily): string | undefined {
  const node = view.node(name);
  const known = inFamily(node?.podAddresses, family) ?? probedAddresses(view).get(`${family} ${name}`);
  if (known || !node) return known;
  const pods = view.podsOn(name)?.filter((pod) => !pod.hostNetwork) ?? [];
  const own = pods.filter(isProbePod);
  const running = (own.length > 0 ? own : pods)
    .flatMap((pod) => pod.ips)
    .filter((address) => !node.kube?.internalIps.includes(address));
  const [range] = cniOf(view).attachment(name, family)?.podRanges ?? [];
  return inFamily(running.sort(), family) ?? (range && addressIn(range, FIRST_POD_OFFSET));
}

export function serviceOfProbe(view: ClusterView, { kind, address }: Probe): KubeService | undefined {
  if (address !== undefined && kind !== 'nodeport') return serviceAt(view, address);
  return kind === 'dns' || kind === 'dns-upstream' ? dnsService(view) : probeService(view);
}

export function serviceAddressOf(view: ClusterView, probe: Probe): string | undefined {
  return probe.address ?? inFamily(serviceOfProbe(view, probe)?.clusterIps, probe.family);
}

function hostOf(view: ClusterView, { to, address, family }: Probe): Destination | undefined {
  const node = view.node(to);
  const known = address ?? (node && primaryAddress(node, family));
  return node && known ? { kind: 'host', node: node.name, address: known } : undefined;
}

function podTargets(view: ClusterView, probe: Probe, protocol: Flow['protocol'], port?: number): Target[] {
  const { from, to, family } = probe;
  if (to === undefined) return [];
  // A probe to the pod's own node aims at its gateway.
  const isGateway = to === from && probe.kind !== 'dns-direct';
  const address = probe.address ?? (isGateway ? undefined : podAddressOf(view, to, family));
  if (!address) return [];
  const podPort = port ?? view.node(to)?.entries('probe')?.[0]?.podPort;
  return [{ to: { kind: isGateway ? 'host' : 'pod', node: to, address }, protocol, port: podPort }];
}

function serviceTargets(view: ClusterView, probe: Probe): Target[] {
  const address = serviceAddressOf(view, probe);
  // A node-local DNS cache listens on a link-local address, and is no service.
  if (!address || !isRoutable(address)) return [];
  const service = serviceOfProbe(view, probe);
  const port = probe.kind === 'dns' ? 53 : service?.ports.find(({ protocol }) => protocol === 'tcp')?.port;
  const protocol = probe.kind === 'dns' ? 'udp' : 'tcp';
  const endpoints = (service && view.endpointsOf(service))?.filter((endpoint) => endpoint.ready) ?? [];
  const own = endpoints.filter((endpoint) => familyOf(endpoint.address) === probe.family);
  const near = own.filter((endpoint) => endpoint.node === (probe.to ?? probe.from));
  const far = probe.to === undefined ? own.filter((endpoint) => endpoint.node !== probe.from) : [];
  const backends = [...near.slice(0, 1), ...far.slice(0, MOST_BACKENDS - 1)].map((endpoint) => endpoint.address);
  return (backends.length > 0 ? backends : [undefined]).map((backend) => ({
    to: { kind: 'service', address, backend },
    protocol,
    port,
  }));
}

function targetsOf(view: ClusterView, probe: Probe): Target[] {
  switch (probe.kind) {
    case 'pod':
    case 'host-pod':
      return podTargets(view, probe, 'tcp');
    case 'pod-udp':
    case 'pod-large':
      return podTargets(view, probe, 'udp');
    case 'pod-icmp':
      return podTargets(view, probe, 'icmp');
    case 'dns-direct':
      return podTargets(view, probe, 'udp', dnsPortAt(view, probe.address));
    case 'service':
    case 'host-service':
    case 'dns':
      return serviceTargets(view, probe);
    case 'egress':
      return [{ to: { kind: 'outside', address: probe.address ?? ANY_OUTSIDE_ADDRESS[probe.family] }, port: 443 }];
    case 'nodeport': {
      const to = hostOf(view, probe);
      const port = serviceOfProbe(view, probe)?.ports[0]?.nodePort;
      return to && port ? [{ to, port }] : [];
    }
    default:
      return [];
  }
}

function originOf(view: ClusterView, { kind, from, family }: Probe): Origin | undefined {
  if (meaningOf({ kind }).sentFrom === 'host') return { kind: 'host', node: from };
  const address = podAddressOf(view, from, family);
  return address ? { kind: 'pod', node: from, address } : undefined;
}

/** Several where a service may choose among backends; none where the facts do not say what the probe sent. */
export function flowsOf(view: ClusterView, probe: Probe): Flow[] {
  const from = originOf(view, probe);
  return from ? targetsOf(view, probe).map((target) => ({ ...target, from })) : [];
}
