// The rules that kube-proxy 1.34 writes for a cluster of more than 1,000 endpoints, where it leaves out most comments.
// `test/lab/busy-node.full.test.ts` holds them to the real one's.
import { createHash } from 'node:crypto';
import type { IptablesChain, NftChain, NftObject, NftSet } from '@podpath/snapshot/wire';
import type { Workload } from '../services.ts';

export type ProxyMode = 'iptables' | 'nftables';

function base32Hash(text: string, length: number): string {
  const bits = createHash('sha256').update(text).digest();
  const digitAt = (index: number): number => (bits.readUInt16BE((index * 5) >> 3) >> (11 - ((index * 5) & 7))) & 31;
  return Array.from({ length }, (_, index) => 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567'[digitAt(index)]).join('');
}

const labelOf = ({ namespace, name }: Workload): string => `${namespace}/${name}:main`;
const backendsOf = ({ endpoints, port }: Workload): string[] =>
  endpoints.map(({ address }) => `${address}:${port}`).sort();
const hostOf = (backend: string): string => backend.slice(0, backend.indexOf(':'));
const nat = (name: string, rules: string[]): IptablesChain => ({ table: 'nat', name, rules });

function iptablesName(kind: string, workload: Workload, backend = ''): string {
  return `KUBE-${kind}-${base32Hash(labelOf(workload) + workload.protocol + backend, 16)}`;
}

function portalOf(workload: Workload): string {
  const { address, protocol, port } = workload;
  return `-d ${address}/32 -p ${protocol} -m comment --comment "${labelOf(workload)} cluster IP" -m ${protocol} --dport ${port}`;
}

/** The kernel keeps a probability as a fraction of 2³¹. */
function chanceOf(left: number): string {
  const kept = Math.round(Number((1 / left).toFixed(10)) * 2 ** 31) / 2 ** 31;
  return left > 1 ? `-m statistic --mode random --probability ${kept.toFixed(11)} ` : '';
}

export function iptablesChainsOf(workload: Workload, podRange: string): IptablesChain[] {
  const { protocol, nodePort } = workload;
  const backends = backendsOf(workload).map((backend) => ({ backend, chain: iptablesName('SEP', workload, backend) }));
  const service = iptablesName('SVC', workload);
  const masquerade = `-m comment --comment "masquerade traffic for ${labelOf(workload)} external destinations" -j KUBE-MARK-MASQ`;
  return [
    nat(service, [
      `! -s ${podRange} ${portalOf(workload)} -j KUBE-MARK-MASQ`,
      ...backends.map(({ chain }, index) => `${chanceOf(backends.length - index)}-j ${chain}`),
    ]),
    ...(nodePort ? [nat(iptablesName('EXT', workload), [masquerade, `-j ${service}`])] : []),
    ...backends.map(({ backend, chain }) =>
      nat(chain, [
        `-s ${hostOf(backend)}/32 -j KUBE-MARK-MASQ`,
        `-p ${protocol} -m ${protocol} -j DNAT --to-destination ${backend}`,
      ]),
    ),
  ];
}

/** In the order of the workloads. */
export function servicesChainOf(workloads: readonly Workload[]): IptablesChain {
  return nat('KUBE-SERVICES', [
    ...workloads.map((workload) => `${portalOf(workload)} -j ${iptablesName('SVC', workload)}`),
    '-m comment --comment "kubernetes service nodeports; NOTE: this must be the last rule in this chain" -m addrtype --dst-type LOCAL -j KUBE-NODEPORTS',
  ]);
}

export function nodePortsChainOf(workloads: readonly Workload[]): IptablesChain {
  const ruleOf = (workload: Workload): string =>
    `-p tcp -m comment --comment "${labelOf(workload)}" -m tcp --dport ${workload.nodePort} -j ${iptablesName('EXT', workload)}`;
  return nat('KUBE-NODEPORTS', workloads.filter(({ nodePort }) => nodePort).map(ruleOf));
}

const IN_TABLE = { family: 'ip', table: 'kube-proxy' };
const chain = (name: string, rules: string[], hook?: NftChain['hook']): NftChain => ({
  kind: 'chain',
  ...IN_TABLE,
  name,
  ...(hook && { hook }),
  rules,
});
const listing = (kind: NftSet['kind'], name: string, type: string, elements: string[]): NftSet => ({
  kind,
  ...IN_TABLE,
  name,
  type,
  elements: elements.sort(),
});

function nftName(kind: string, { namespace, name, protocol }: Workload, backend?: string): string {
  const path = `${namespace}/${name}/${protocol}/main${backend ? `__${backend.replace(':', '/')}` : ''}`;
  return `${kind}-${base32Hash(path, 8)}-${path}`;
}

export function nftChainsOf(workload: Workload, podRange: string): NftChain[] {
  const { address, protocol, nodePort } = workload;
  const backends = backendsOf(workload).map((backend) => ({ backend, name: nftName('endpoint', workload, backend) }));
  const service = nftName('service', workload);
  const choices = backends.map(({ name }, index) => `${index} : goto ${name}`);
  return [
    chain(service, [
      `ip daddr ${address} ip saddr != ${podRange} jump mark-for-masquerade`,
      `numgen random mod ${backends.length} vmap { ${choices.join(', ')} }`,
    ]),
    ...(nodePort ? [chain(nftName('external', workload), ['jump mark-for-masquerade', `goto ${service}`])] : []),
    ...backends.map(({ backend, name }) =>
      chain(name, [
        `ip saddr ${hostOf(backend)} jump mark-for-masquerade`,
        `meta l4proto ${protocol} dnat to ${backend}`,
      ]),
    ),
  ];
}

/** The maps that lead to each service's chains, and the chains that consult them. */
export function nftFrameOf(workloads: readonly Workload[]): NftObject[] {
  const natHook = (hook: string, priority: number) => ({ type: 'nat', hook, priority, policy: 'accept' });
  const frontends = workloads.map(
    (workload) =>
      `${workload.address} . ${workload.protocol} . ${workload.port} : goto ${nftName('service', workload)}`,
  );
  const nodePorts = workloads
    .filter(({ nodePort }) => nodePort)
    .map((workload) => `tcp . ${workload.nodePort} : goto ${nftName('external', workload)}`);
  const addresses = workloads.map(({ address }) => address);
  return [
    listing('set', 'cluster-ips', 'ipv4_addr', addresses),
    listing('map', 'service-ips', 'ipv4_addr . inet_proto . inet_service : verdict', frontends),
    listing('map', 'service-nodeports', 'inet_proto . inet_service : verdict', nodePorts),
    chain('nat-prerouting', ['jump services'], natHook('prerouting', -100)),
    chain('nat-output', ['jump services'], natHook('output', -100)),
    chain('nat-postrouting', ['jump masquerading'], natHook('postrouting', 100)),
    chain('services', [
      'ip daddr . meta l4proto . th dport vmap @service-ips',
      'ip daddr @nodeport-ips meta l4proto . th dport vmap @service-nodeports',
    ]),
    chain('masquerading', [
      'meta mark & 0x00004000 == 0x00000000 return',
      'meta mark set meta mark ^ 0x00004000',
      'masquerade fully-random',
    ]),
    chain('mark-for-masquerade', ['meta mark set meta mark | 0x00004000']),
  ];
}

export function nodePortAddresses(address: string): NftSet {
  return listing('set', 'nodeport-ips', 'ipv4_addr', [address]);
}
