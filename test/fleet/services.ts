// A cluster's services, as the Kubernetes API lists them and as kube-proxy and flannel write them into iptables.
import type { IptablesChain, KubeEndpointSlice, KubeService } from '@podpath/snapshot/wire';
import { hexOf, type Machine, POD_RANGE, PORTS } from './machine.ts';

export const DNS_ADDRESS = '10.43.0.10';
export const PROBE_ADDRESS = '10.43.0.20';
const ENDPOINTS_PER_SLICE = 100;

export interface Workload {
  namespace: string;
  name: string;
  address: string;
  protocol: string;
  port: number;
  nodePort?: number;
  endpoints: KubeEndpointSlice['endpoints'];
}

function podsOn(machines: readonly Machine[], host: number): Workload['endpoints'] {
  return machines.map((machine) => ({ address: machine.podAddress(host), ready: true, node: machine.name }));
}

/** DNS runs on the first two nodes. Applications have two pods each, on the nodes that were there at the start. */
export function workloadsOf(machines: readonly Machine[], applications: number, firstNodes: number): Workload[] {
  const application = (_: unknown, index: number): Workload => ({
    namespace: `team-${index % 20}`,
    name: `application-${index}`,
    address: `10.43.${1 + Math.floor(index / 250)}.${1 + (index % 250)}`,
    protocol: 'tcp',
    port: 8080,
    endpoints: podsOn(
      [index, index + 1].flatMap((node) => machines[node % firstNodes] ?? []),
      10 + (index % 240),
    ),
  });
  const dns = { namespace: 'kube-system', name: 'kube-dns', address: DNS_ADDRESS, protocol: 'udp', port: 53 };
  const probe = { namespace: 'podpath', name: 'podpath-probe', address: PROBE_ADDRESS, protocol: 'tcp' };
  return [
    { ...dns, endpoints: podsOn(machines.slice(0, 2), 3) },
    { ...probe, port: PORTS.pod, nodePort: PORTS.nodePort, endpoints: podsOn(machines, 2) },
    ...Array.from({ length: applications }, application),
  ];
}

export function serviceOf({ namespace, name, address, protocol, port, nodePort }: Workload): KubeService {
  return {
    namespace,
    name,
    type: nodePort ? 'NodePort' : 'ClusterIP',
    clusterIps: [address],
    ports: [{ name: 'main', protocol, port, nodePort }],
    labels: { 'app.kubernetes.io/name': name },
  };
}

export function slicesOf({ namespace, name, protocol, port, endpoints }: Workload): KubeEndpointSlice[] {
  return Array.from({ length: Math.ceil(endpoints.length / ENDPOINTS_PER_SLICE) }, (_, slice) => ({
    namespace,
    name: `${name}-${slice}`,
    service: name,
    ports: [{ name: 'main', protocol, port }],
    endpoints: endpoints.slice(slice * ENDPOINTS_PER_SLICE, (slice + 1) * ENDPOINTS_PER_SLICE),
  }));
}

const comment = (text: string): string => `-m comment --comment "${text}"`;
const nat = (name: string, ...rules: string[]): IptablesChain => ({ table: 'nat', name, rules });
const filter = (name: string, ...rules: string[]): IptablesChain => ({ table: 'filter', name, rules });
const builtIn = (chain: IptablesChain): IptablesChain => ({ ...chain, policy: 'ACCEPT' });
const labelOf = ({ namespace, name }: Workload): string => `${namespace}/${name}:main`;

function chainName(kind: string, workload: Workload, endpoint = ''): string {
  return `KUBE-${kind}-${hexOf(labelOf(workload) + endpoint, 16).toUpperCase()}`;
}

function portalOf(workload: Workload): string {
  const { address, protocol, port } = workload;
  return `-d ${address}/32 -p ${protocol} ${comment(`${labelOf(workload)} cluster IP`)} -m ${protocol} --dport ${port}`;
}

function chainsOf(workload: Workload): IptablesChain[] {
  const { protocol, port, endpoints } = workload;
  const label = labelOf(workload);
  const choices = endpoints.map(({ address }, index) => {
    const left = endpoints.length - index;
    const chance = left > 1 ? ` -m statistic --mode random --probability ${(1 / left).toFixed(11)}` : '';
    return `${comment(`${label} -> ${address}:${port}`)}${chance} -j ${chainName('SEP', workload, address)}`;
  });
  const backends = endpoints.map(({ address }) =>
    nat(
      chainName('SEP', workload, address),
      `-s ${address}/32 ${comment(label)} -j KUBE-MARK-MASQ`,
      `-p ${protocol} ${comment(label)} -m ${protocol} -j DNAT --to-destination ${address}:${port}`,
    ),
  );
  const fromOutside = `! -s ${POD_RANGE} ${portalOf(workload)} -j KUBE-MARK-MASQ`;
  return [{ ...nat(chainName('SVC', workload)), rules: [fromOutside, ...choices] }, ...backends];
}

export function iptablesOf(workloads: readonly Workload[]): IptablesChain[] {
  const toServices = `${comment('kubernetes service portals')} -j KUBE-SERVICES`;
  const portals = workloads.map((workload) => `${portalOf(workload)} -j ${chainName('SVC', workload)}`);
  const exposed = workloads.filter(({ nodePort }) => nodePort);
  return [
    builtIn(filter('INPUT')),
    builtIn(filter('OUTPUT')),
    builtIn(filter('FORWARD', `${comment('kubernetes forwarding rules')} -j KUBE-FORWARD`, '-j FLANNEL-FWD')),
    filter(
      'KUBE-FORWARD',
      '-m conntrack --ctstate INVALID -j DROP',
      '-m mark --mark 0x4000/0x4000 -j ACCEPT',
      '-m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT',
    ),
    filter('FLANNEL-FWD', `-s ${POD_RANGE} -j ACCEPT`, `-d ${POD_RANGE} -j ACCEPT`),
    builtIn(nat('PREROUTING', toServices)),
    builtIn(nat('OUTPUT', toServices)),
    builtIn(nat('POSTROUTING', '-j KUBE-POSTROUTING', `${comment('flanneld masq')} -j FLANNEL-POSTRTG`)),
    nat(
      'FLANNEL-POSTRTG',
      `-s ${POD_RANGE} -d ${POD_RANGE} -j RETURN`,
      `-s ${POD_RANGE} ! -d 224.0.0.0/4 -j MASQUERADE --random-fully`,
    ),
    nat('KUBE-MARK-MASQ', '-j MARK --set-xmark 0x4000/0x4000'),
    nat(
      'KUBE-POSTROUTING',
      '-m mark ! --mark 0x4000/0x4000 -j RETURN',
      '-j MARK --set-xmark 0x4000/0x0',
      '-j MASQUERADE --random-fully',
    ),
    { ...nat('KUBE-SERVICES'), rules: [...portals, '-m addrtype --dst-type LOCAL -j KUBE-NODEPORTS'] },
    nat(
      'KUBE-NODEPORTS',
      ...exposed.map((workload) => `-p tcp -m tcp --dport ${workload.nodePort} -j ${chainName('EXT', workload)}`),
    ),
    ...exposed.map((workload) =>
      nat(chainName('EXT', workload), '-j KUBE-MARK-MASQ', `-j ${chainName('SVC', workload)}`),
    ),
    ...workloads.flatMap(chainsOf),
  ];
}
