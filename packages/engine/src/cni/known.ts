// The signs of every CNI together, for code that meets a device, a chain or a pod without knowing whose it is.

import type { CniFile, CniResource, KubePod, Route } from '@podpath/snapshot/wire';
import type { ClusterView } from '../view/cluster.ts';
import { distinct } from '../view/lists.ts';
import { memoize } from '../view/memo.ts';
import type { NodeView } from '../view/node.ts';
import { installationOf } from './agent.ts';
import type { CniDefinition } from './definition.ts';
import { detectCni, runningAgents } from './detect.ts';
import { CNIS } from './list.ts';
import { type BackendSetting, type ChainDrop, type DeviceSign, isAgent } from './shared/signs.ts';
import type { Network } from './types.ts';
import { unmodelled } from './unmodelled/index.ts';

const SIGNS = CNIS.map(({ signs }) => signs);
const FIREWALLS = SIGNS.map(({ firewall }) => firewall);

/** Who left something behind, where nothing more is known. */
export const EARLIER_CNI = 'an earlier CNI';

export interface KnownDevice extends DeviceSign {
  /** For sentences only. */
  maker: string;
}

const makerName = (cni: CniDefinition): string => (cni === unmodelled ? EARLIER_CNI : cni.title);

const KNOWN_DEVICES: readonly KnownDevice[] = CNIS.flatMap((cni) =>
  cni.signs.devices.map((sign) => ({ ...sign, maker: makerName(cni) })),
);

/** The rules ask about the same few names on every node. Pods' devices have ever new ones, hence the limit. */
const MOST_REMEMBERED_DEVICES = 10_000;
const devicesByName = new Map<string, KnownDevice | undefined>();

/** The unmodelled CNIs come last, so a name that they share with another is put down to no CNI in particular. */
export function knownDevice(device: string | undefined): KnownDevice | undefined {
  if (device === undefined) return undefined;
  if (devicesByName.has(device)) return devicesByName.get(device);
  if (devicesByName.size >= MOST_REMEMBERED_DEVICES) devicesByName.clear();
  const known = KNOWN_DEVICES.findLast(({ name }) => name.test(device));
  devicesByName.set(device, known);
  return known;
}

export function makerOfRoute({ protocol = '' }: Route): string | undefined {
  return CNIS.find(({ signs }) => signs.routeProtocols.includes(protocol))?.title;
}

export function makerOfConfigFile(file: CniFile): string {
  return CNIS.find(({ signs }) => signs.isConfigFile(file))?.title ?? EARLIER_CNI;
}

/** The CNI that left this chain refusing traffic, if the collected pods show that it has gone. */
export function makerOfLingeringChain(view: ClusterView, chain: string): string | undefined {
  const maker = CNIS.find(({ signs }) => signs.firewall.lingeringChains?.test(chain));
  if (!maker || !view.whole('pods') || runningAgents(view).includes(maker)) return undefined;
  return maker === detectCni(view) || maker.signs === installationOf(view).partner ? undefined : maker.title;
}

function anyOf(kind: 'chains' | 'policyChains' | 'perPodChains' | 'listingChains' | 'nftTables'): RegExp {
  return new RegExp(distinct(FIREWALLS.map((firewall) => firewall[kind]?.source)).join('|'));
}

/** See `FirewallSigns`. */
export const CNI_FIREWALLS = {
  chains: anyOf('chains'),
  policyChains: anyOf('policyChains'),
  perPodChains: anyOf('perPodChains'),
  listingChains: anyOf('listingChains'),
  nftTables: anyOf('nftTables'),
  masqueradeChains: distinct(FIREWALLS.map(({ masqueradeChain }) => masqueradeChain)),
  policyTables: distinct(FIREWALLS.map(({ policyTable }) => policyTable)),
  policyResources: FIREWALLS.flatMap(({ policyResources = [] }) => policyResources),
};

export function policiesBehindChain(drop: ChainDrop): string[] {
  return FIREWALLS.flatMap((firewall) => firewall.policiesBehind?.(drop) ?? []);
}

/** A program that keeps chains of its own in iptables. */
export interface FirewallWriter {
  /** For sentences only. */
  name: string;
  chains: RegExp;
  backendSetting?: BackendSetting;
}

export const CNI_WRITERS: readonly FirewallWriter[] = CNIS.flatMap((cni) => {
  const { chains, backendSetting } = cni.signs.firewall;
  return chains ? [{ name: cni === unmodelled ? 'the CNI' : cni.title, chains, backendSetting }] : [];
});

/** The chain with which the running CNI lets pod traffic past a DROP policy. */
export function acceptChainOf(view: ClusterView): string | undefined {
  return detectCni(view).signs.firewall.acceptChain;
}

export const PER_POD_RULE_PRIORITIES = SIGNS.flatMap(({ perPodRules = [] }) => perPodRules);
export const PER_NODE_KINDS = SIGNS.flatMap(({ perNodeKinds = [] }) => perNodeKinds);

export function isCniAgent(pod: KubePod): boolean {
  return SIGNS.some(({ agent }) => isAgent(agent, pod));
}

/** Whether data that names a CNI by its id, such as a known-bad version, is about the CNI that runs here. */
export function isAboutThisCni(view: ClusterView, data: { component: string }): boolean {
  return detectCni(view).id === data.component;
}

/** The IPv4 addresses that CNIs have published for the node. */
export function publishedEndpoints(node: NodeView): string[] {
  return distinct(SIGNS.map(({ annotations }) => annotations && node.annotation(annotations.endpoint)?.split('/')[0]));
}

/** Every address that a CNI tells the node's peers to use. */
export function advertisedAddresses(node: NodeView): string[] {
  return Object.entries(node.kube?.annotations ?? {})
    .filter(([key]) => SIGNS.some(({ annotations }) => annotations?.addresses.test(key)))
    .map(([, value]) => value.replace(/\/\d+$/, ''));
}

/** The ranges that CNIs' own resources give to nodes. */
export const allocationsIn = memoize((resources: readonly CniResource[]) =>
  resources.flatMap((resource) => SIGNS.flatMap((signs) => signs.allocation?.(resource) ?? [])),
);

export function leasedRanges(node: NodeView): string[] {
  return SIGNS.flatMap((signs) => signs.leases?.(node) ?? []);
}

/** Whether a device is a tunnel of the running CNI that its present settings do not use. */
export function isEarlierBackend(cni: Network, node: NodeView, device: string): boolean {
  const sign = knownDevice(device);
  const isTunnel = sign?.kind === 'vxlan' || sign?.kind === 'ipip' || sign?.kind === 'wireguard';
  if (!isTunnel || sign.each || !cni.owns.device(device) || !cni.routesPerPeer) return false;
  return cni.families
    .flatMap((family) => cni.attachment(node.name, family) ?? [])
    .every(
      ({ mode, tunnel, encryption }) => mode !== 'unknown' && ![tunnel?.device, encryption?.device].includes(device),
    );
}
