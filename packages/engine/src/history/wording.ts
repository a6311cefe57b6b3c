// How each fact reads in a diff. A fact that is not listed, such as the endpoint slices, is noise.
import type { ClusterEntries, NodeEntries } from '@podpath/snapshot/wire';
import { CNI_FIREWALLS, knownDevice, PER_NODE_KINDS, PER_POD_RULE_PRIORITIES } from '../cni/index.ts';
import { isRoutable, meaningOf } from '../view/index.ts';
import { policyItem } from './policy-wording.ts';

type Value = string | number | boolean | undefined;

/** One thing that an operator would name, such as a link or a route. */
export interface Item {
  /** Also its identity: `route to 10.42.1.0/24`. */
  name: string;
  /** For a Kubernetes object that belongs to a node. */
  node?: string;
  fields: Record<string, Value>;
  /** Compared line by line. */
  lines?: readonly string[];
}

/** Undefined for an entry that comes and goes with pods and services. */
type Wording<Entry> = (entry: Entry) => Item | undefined;
type Wordings<Entries> = { [Name in keyof Entries]?: Wording<Entries[Name]> };

const POD_DEVICE = /^(veth|kube-ipvs0$)/;
const PER_POD_CHAIN = new RegExp(
  `${CNI_FIREWALLS.perPodChains.source}|^(KUBE-(SEP|SVC|SVL|EXT|FW|XLB)-|CNI-(DN-|SN-)?[0-9a-f]{12}|(service|endpoint|external|firewall)-[A-Z0-9]{8}-)`,
);
/** These hold a rule for each service or pod, so only their presence says anything. */
const LISTING_CHAIN = new RegExp(
  `${CNI_FIREWALLS.listingChains.source}|^(KUBE-(SERVICES|EXTERNAL-SERVICES|NODEPORTS|PROXY-FIREWALL)|CNI-HOSTPORT-)`,
);

function onDevice(device: string | undefined, item: Item): Item | undefined {
  return POD_DEVICE.test(device ?? '') || knownDevice(device)?.each === 'pod' ? undefined : item;
}

/** `{a: {b: 1}}` as `{'a.b': 1}`. */
function flatten(value: unknown, path = ''): Record<string, Value> {
  if (typeof value !== 'object' || value === null) return { [path]: (value ?? undefined) as Value };
  if (Array.isArray(value) && value.every((part) => typeof part !== 'object'))
    return { [path]: value.join(' ') || undefined };
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, part]) => Object.entries(flatten(part, path ? `${path}.${key}` : key))),
  );
}

const route: Wording<NodeEntries['routes']> = ({
  destination,
  table,
  type,
  gateway,
  device,
  nextHops,
  metric,
  mtu,
}) => {
  if (table === 'local' || (!destination.endsWith('/0') && !isRoutable(destination))) return undefined;
  const name = `route to ${destination}${table ? ` in table ${table}` : ''}${metric ? ` with metric ${metric}` : ''}`;
  const via = gateway ?? nextHops?.map((hop) => hop.gateway).join(' ');
  return onDevice(device, { name, fields: { type, via, device, MTU: mtu } });
};

const policyRule: Wording<NodeEntries['rules']> = ({ priority, action, table, ...selectors }) => {
  if (PER_POD_RULE_PRIORITIES.includes(priority)) return undefined;
  const selector = Object.entries(selectors).flat().join(' ') || 'all';
  return { name: `policy rule ${priority} (${selector})`, fields: { action, table } };
};

function chain(name: string, label: string, policy: string | undefined, rules: readonly string[]): Item | undefined {
  if (PER_POD_CHAIN.test(name)) return undefined;
  const isOwn = (rule: string): boolean => !rule.split(' ').some((word) => PER_POD_CHAIN.test(word));
  return { name: label, fields: { policy }, lines: LISTING_CHAIN.test(name) ? [] : rules.filter(isOwn) };
}

function iptablesChain(program: string): Wording<NodeEntries['iptables']> {
  return ({ table, name, policy, rules }) => chain(name, `${program} chain ${table}/${name}`, policy, rules);
}

const NODE_WORDINGS: Wordings<NodeEntries> = {
  host: ({ kernel, osImage, bootId }) => ({ name: 'host', fields: { kernel, OS: osImage, 'boot id': bootId } }),
  links: ({ name, up, mtu, mac, master, tunnel }) =>
    onDevice(name, {
      name,
      fields: {
        state: up ? 'up' : 'down',
        MTU: mtu,
        // A bridge takes the MAC of one of its pods.
        MAC: /^(cni|cbr|docker)0$/.test(name) ? undefined : mac,
        master,
        VNI: tunnel?.vni,
        port: tunnel?.port,
        'local address': tunnel?.local,
      },
    }),
  addresses: ({ device, address, prefixLength }) =>
    isRoutable(address)
      ? onDevice(device, { name: `address ${address}/${prefixLength} of ${device}`, fields: {} })
      : undefined,
  routes: route,
  routes6: route,
  rules: policyRule,
  rules6: policyRule,
  neighbours: ({ address, device, mac, state }) =>
    state === 'PERMANENT'
      ? onDevice(device, { name: `neighbour ${address} of ${device}`, fields: { MAC: mac } })
      : undefined,
  fdb: ({ mac, device, destination }) =>
    destination === undefined ? undefined : { name: `FDB entry ${mac} of ${device}`, fields: { destination } },
  sysctls: ({ key, value }) => onDevice(key.split('.')[3], { name: `sysctl ${key}`, fields: { value } }),
  iptables: iptablesChain('iptables'),
  ip6tables: iptablesChain('ip6tables'),
  iptablesLegacy: iptablesChain('iptables-legacy'),
  ip6tablesLegacy: iptablesChain('ip6tables-legacy'),
  nftables: (object) =>
    object.kind === 'chain'
      ? chain(
          object.name,
          `nftables chain ${object.family} ${object.table}/${object.name}`,
          object.hook?.policy,
          object.rules,
        )
      : undefined,
  wireguardDevices: ({ device, publicKey, port }) => ({
    name: `WireGuard device ${device}`,
    fields: { 'public key': publicKey, port },
  }),
  wireguardPeers: ({ device, publicKey, endpoint, allowedIps }) => ({
    name: `WireGuard peer ${publicKey} of ${device}`,
    fields: { endpoint: endpoint && `${endpoint.address}:${endpoint.port}`, 'allowed IPs': allowedIps.join(' ') },
  }),
  offloads: ({ device, features }) => ({
    name: `offloads of ${device}`,
    fields: Object.fromEntries(Object.entries(features).map(([feature, on]) => [feature, on ? 'on' : 'off'])),
  }),
  drivers: ({ device, driver, version }) => ({ name: `driver of ${device}`, fields: { name: driver, version } }),
  cniFiles: ({ name, config }) => ({ name: `CNI file ${name}`, fields: flatten(config ?? {}) }),
  subnetEnv: ({ key, value }) => ({ name: `${key} in subnet.env`, fields: { value } }),
  resolver: ({ nameservers, search }) => ({ name: 'resolv.conf', fields: flatten({ nameservers, search }) }),
  podLinks: ({ name, mtu }) => ({ name: `pod link ${name}`, fields: { MTU: mtu } }),
  agentStatus: ({ problems, hostRouting, masquerading, encryption }) => ({
    name: "the CNI agent's status",
    fields: { 'host routing': hostRouting, masquerading, encryption },
    lines: problems.map(({ part, state }) => `${part}: ${state}`),
  }),
  // A whole listing has an entry for every pod. A reporter's summary has one for each peer, with no identity.
  ipcache: ({ prefix, identity, endpoint }) =>
    identity === undefined ? { name: `ipcache range ${prefix}`, fields: { endpoint } } : undefined,
  hnsNetworks: ({ name, type, managementIp, routerMac, remoteSubnets }) => ({
    name: `HNS network ${name}`,
    fields: { type, 'management IP': managementIp, 'router MAC': routerMac },
    lines: remoteSubnets.map(({ prefix, providerAddress }) => `remote subnet ${prefix} at ${providerAddress}`),
  }),
  probes: ({ kind, to, address, result }) =>
    result === 'fail' && !meaningOf({ kind }).isMinor
      ? { name: `failure of the ${kind} probe${(to ?? address) ? ` to ${to ?? address}` : ''}`, fields: {} }
      : undefined,
};

const CLUSTER_WORDINGS: Wordings<ClusterEntries> = {
  info: ({ serverVersion }) => ({ name: 'API server', fields: { version: serverVersion } }),
  nodes: ({ name, ready, unschedulable, internalIps, externalIps, podCidrs, versions, annotations }) => ({
    name: `node ${name}`,
    node: name,
    fields: {
      ...versions,
      ...flatten({
        'internal IP': internalIps,
        'external IP': externalIps,
        'pod range': podCidrs,
        ready,
        cordoned: unschedulable ?? false,
      }),
      ...annotations,
    },
  }),
  daemonSets: ({ namespace, name, containers }) => ({
    name: `DaemonSet ${namespace}/${name}`,
    fields: flatten(Object.fromEntries(containers.map(({ name: container, ...rest }) => [container, rest]))),
  }),
  configMaps: ({ namespace, name, data }) => ({
    name: `ConfigMap ${namespace}/${name}`,
    fields: {},
    lines: Object.entries(data).flatMap(([key, text]) => text.split('\n').map((line) => `${key}: ${line.trim()}`)),
  }),
  policies: policyItem,
  // A label can bring a whole namespace under a policy. Workloads are left out: each release would be a change.
  namespaces: ({ name, labels = {} }) => ({
    name: `namespace ${name}`,
    fields: Object.fromEntries(Object.entries(labels).map(([key, value]) => [`label ${key}`, value])),
  }),
  cniResources: ({ kind, name, spec }) =>
    PER_NODE_KINDS.includes(kind) ? undefined : { name: `${kind} ${name}`, fields: flatten(spec) },
};

const WORDINGS = new Map(Object.entries({ ...NODE_WORDINGS, ...CLUSTER_WORDINGS }) as [string, Wording<unknown>][]);

export const DESCRIBED_FACTS: readonly string[] = [...WORDINGS.keys()];

export function itemsOf(fact: string, entries: readonly unknown[]): Item[] {
  return entries.flatMap((entry) => WORDINGS.get(fact)?.(entry) ?? []);
}
