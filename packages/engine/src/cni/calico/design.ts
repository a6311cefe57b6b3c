import type { CniResource, IpFamily, Route } from '@podpath/snapshot/wire';
import {
  asAddress,
  asCount,
  asRanges,
  asText,
  contains,
  familyOf,
  groupBy,
  memoize,
  type NodeView,
  resourcesOf,
} from '../../view/index.ts';
import { inferEndpoint } from '../shared/endpoint.ts';
import { addressOn, ownRoutes, podCidrsOf, routesOver, sampleRoutes } from '../shared/node-tables.ts';
import { sampledNodes } from '../shared/sample.ts';
import type { Design, DesignedAttachment, Installation, Mode, Tunnel } from '../types.ts';
import { borrowedBy } from './borrowed.ts';
import { contradictionsIn } from './contradictions.ts';
import { felixValue } from './felix.ts';
import { backendOf, podPools } from './resources.ts';
import { CALICO_PREFIX } from './signs.ts';

const VXLAN_DEVICES = { 4: 'vxlan.calico', 6: 'vxlan-v6.calico' };
const WIREGUARD_DEVICES = { 4: 'wireguard.cali', 6: 'wg-v6.cali' };

/** One of Felix's numeric settings, for one node. */
type Felix = (key: string) => number | undefined;

interface Pool {
  cidr: string;
  mode: Mode;
  crossSubnet: boolean;
  disabled: boolean;
}

function readPool({ spec }: CniResource): Pool[] {
  const isOn = (setting: unknown): boolean => setting === 'Always' || setting === 'CrossSubnet';
  const tunnelled = isOn(spec.vxlanMode) ? 'vxlan' : 'ipip';
  const mode = isOn(spec.vxlanMode) || isOn(spec.ipipMode) ? tunnelled : 'direct';
  const crossSubnet = [spec.vxlanMode, spec.ipipMode].includes('CrossSubnet');
  return asRanges(spec.cidr).map((cidr) => ({ cidr, mode, crossSubnet, disabled: spec.disabled === true }));
}

const blocksByNode = memoize((affinities: readonly CniResource[]) => {
  const held = affinities.filter(
    ({ spec }) => String(spec.deleted) !== 'true' && (spec.state ?? 'confirmed') === 'confirmed',
  );
  const groups = groupBy(held, ({ spec }) => spec.node);
  return new Map([...groups].map(([node, own]) => [node, asRanges(own.map(({ spec }) => spec.cidr)).sort()]));
});

/** Felix writes protocol 80, BIRD its own name, and `route -n` shows neither. */
function isCalicoRoute({ protocol, abridged }: Route): boolean {
  return protocol === 'bird' || protocol === '80' || abridged === true;
}

function hasBareRoutes(node: NodeView, family: IpFamily): boolean {
  const isTunnelled = ({ device }: Route): boolean => device === 'tunl0' || device === VXLAN_DEVICES[family];
  return sampleRoutes(node, family).some(
    (route) => route.gateway && isCalicoRoute(route) && !isTunnelled(route) && !route.destination.endsWith('/0'),
  );
}

function modeInTables(nodes: readonly NodeView[], family: IpFamily): Mode {
  const annotated = (key: string): boolean => nodes.some((node) => node.annotation(`${CALICO_PREFIX}${key}`));
  if (nodes.some((node) => routesOver(node, family, VXLAN_DEVICES[family]))) return 'vxlan';
  if (nodes.some((node) => routesOver(node, family, 'tunl0'))) return 'ipip';
  if (annotated(`IPv${family}VXLANTunnelAddr`)) return 'vxlan';
  if (annotated(`IPv${family}IPIPTunnelAddr`)) return 'ipip';
  if (nodes.some((node) => hasBareRoutes(node, family))) return 'direct';
  return nodes.some((node) => node.link(VXLAN_DEVICES[family])) ? 'vxlan' : 'unknown';
}

function tunnelOf(node: NodeView, family: IpFamily, mode: Mode, felix: Felix): Tunnel | undefined {
  if (mode !== 'vxlan' && mode !== 'ipip') return undefined;
  const device = mode === 'ipip' ? 'tunl0' : VXLAN_DEVICES[family];
  const published = node.annotation(`${CALICO_PREFIX}IPv${family}${mode.toUpperCase()}TunnelAddr`);
  const address = asAddress(published) ?? addressOn(node, device, family);
  if (mode === 'ipip') return { kind: mode, device, overhead: 20, address };
  const actual = node.link(device)?.tunnel;
  const port = actual?.port ?? felix('vxlanPort');
  const networks = node.entries('hnsNetworks')?.filter(({ name }) => name === 'Calico');
  const macAnnotation = `${CALICO_PREFIX}VXLANTunnelMACAddr${family === 4 ? '' : 'V6'}`;
  return {
    kind: mode,
    device,
    overhead: family === 4 ? 50 : 70,
    address,
    mac: node.annotation(macAnnotation)?.toLowerCase(),
    macAnnotation,
    vni: actual?.vni ?? networks?.[0]?.subnets[0]?.vni ?? felix('vxlanVNI'),
    port: port ?? 4789,
    portAssumed: port === undefined,
  };
}

function encryptionOf(node: NodeView, family: IpFamily, felix: Felix): Tunnel | undefined {
  const suffix = family === 4 ? '' : 'V6';
  const device = WIREGUARD_DEVICES[family];
  const publicKey = asText(node.annotation(`${CALICO_PREFIX}WireguardPublicKey${suffix}`));
  const actual = node.entries('wireguardDevices')?.find((entry) => entry.device === device);
  if (!publicKey && !actual && !node.link(device)?.up) return undefined;
  const port = felix(`wireguardListeningPort${suffix}`) ?? asCount(actual?.port);
  const [overhead, usualPort] = family === 4 ? [60, 51820] : [80, 51821];
  return { kind: 'wireguard', device, overhead, publicKey, port: port ?? usualPort, portAssumed: port === undefined };
}

export function calicoDesign(installation: Installation): Design {
  const { view } = installation;
  const nodes = sampledNodes(view);
  const pools = podPools(view).flatMap(readPool);
  // A disabled pool gives out no more addresses, and its pods keep their routes.
  const inUse = pools.toSorted((a, b) => Number(a.disabled) - Number(b.disabled) || a.cidr.localeCompare(b.cidr, 'en'));
  const blocks = blocksByNode(resourcesOf(view, 'BlockAffinity'));
  const usesPodCidr = nodes.some((node) => JSON.stringify(node.entries('cniFiles') ?? []).includes('usePodCidr'));
  const modeOf = (family: IpFamily): Mode =>
    inUse.find((pool) => familyOf(pool.cidr) === family)?.mode ?? modeInTables(nodes, family);
  const modes = { 4: modeOf(4), 6: modeOf(6) };
  const mixesModes = pools.some((pool) => pool.mode !== modes[familyOf(pool.cidr)]);
  const routedByFelix = nodes.some((node) =>
    sampleRoutes(node, 4).some((route) => route.gateway && route.protocol === '80'),
  );
  const contradictionsAt = contradictionsIn(installation, routedByFelix);
  const poolRanges = pools.map((pool) => pool.cidr).sort();

  function podRangesOf(node: NodeView, family: IpFamily): string[] {
    if (blocks.size > 0) return blocks.get(node.name)?.filter((block) => familyOf(block) === family) ?? [];
    if (usesPodCidr) return podCidrsOf(node, family);
    return ownRoutes(node, family)
      .filter((route) => route.type === 'blackhole' && isCalicoRoute(route))
      .map((route) => route.destination)
      .filter((block) => pools.length === 0 || pools.some((pool) => contains(pool.cidr, block)));
  }

  function attach(node: NodeView, family: IpFamily): DesignedAttachment {
    const mode = modes[family];
    const felix: Felix = (key) => asCount(felixValue(installation, key, node.name)?.value);
    const podRanges = podRangesOf(node, family);
    const tunnel = tunnelOf(node, family, mode, felix);
    const published = asAddress(node.annotation(`${CALICO_PREFIX}IPv${family}Address`));
    const at: DesignedAttachment = {
      node,
      family,
      mode,
      podRanges,
      borrowed: blocks.size > 0 ? borrowedBy(node, family, podRanges, poolRanges) : undefined,
      configured: mode === 'vxlan' ? { vni: felix('vxlanVNI'), port: felix('vxlanPort') } : undefined,
      endpoint: published ?? inferEndpoint(view, node, family, tunnel),
      published: published !== undefined,
      tunnel,
      encryption: encryptionOf(node, family, felix),
    };
    return { ...at, contradictions: contradictionsAt(at) };
  }

  const backend = backendOf(installation);
  // Without BIRD, only Felix writes routes. Where it writes none, the network between the nodes does the routing.
  const writesRoutes = backend === 'bird' || routedByFelix || (backend !== 'none' && modes[4] !== 'direct');
  return {
    directOnSameSubnet:
      pools.length > 0 ? pools.some((pool) => pool.crossSubnet) : nodes.some((node) => hasBareRoutes(node, 4)),
    bgp: modes[4] !== 'vxlan' && modes[6] !== 'vxlan' && !routedByFelix && backend === 'bird',
    // Where pools differ in their encapsulation, one shape of route does not fit all blocks.
    routesPerPeer: writesRoutes && !mixesModes,
    podRanges: poolRanges,
    attach,
  };
}
