import type { IpFamily, KubeNode } from '@podpath/snapshot/wire';
import {
  addressIn,
  asAddress,
  asCount,
  asRanges,
  asText,
  type ClusterView,
  commonest,
  configMap,
  type Distribution,
  field,
  memoize,
  memoizeLast,
  type NodeView,
  notedWith,
  parseJson,
  serverFlag,
} from '../../view/index.ts';
import { inferEndpoint } from '../shared/endpoint.ts';
import { deviceNames, isOnLink, ownRoutes, podCidrsOf, primaryAddress, sampleRoutes } from '../shared/node-tables.ts';
import { sampledNodes } from '../shared/sample.ts';
import type { Design, DesignedAttachment, Installation, Mode, Tunnel } from '../types.ts';
import { FLANNEL_CONFIG_MAPS, FLANNEL_PREFIX, isCanal, leaseOf } from './signs.ts';

const BACKEND_TYPE = `${FLANNEL_PREFIX}backend-type`;
const BACKEND_DATA = { 4: `${FLANNEL_PREFIX}backend-data`, 6: `${FLANNEL_PREFIX}backend-v6-data` };
const PUBLIC_IP = { 4: `${FLANNEL_PREFIX}public-ip`, 6: `${FLANNEL_PREFIX}public-ipv6` };
export const PUBLIC_IP_OVERWRITE = { 4: `${PUBLIC_IP[4]}-overwrite`, 6: `${PUBLIC_IP[6]}-overwrite` };

const MODES = new Map<string | undefined, Mode>([
  ['vxlan', 'vxlan'],
  ['host-gw', 'direct'],
  ['wireguard', 'wireguard'],
  ['wireguard-native', 'wireguard'],
  ['ipip', 'ipip'],
  ['extension', 'external'],
]);
const VXLAN_DEVICES = { 4: /^flannel\.(\d+)$/, 6: /^flannel-v6\.(\d+)$/ };

const COMPARED_NODES = 8;

type Published = Pick<Tunnel, 'mac' | 'publicKey' | 'vni' | 'port'>;

function readBackendData(text: string | undefined): Published {
  const data = parseJson(text);
  return {
    mac: asText(field(data, 'VtepMAC'))?.toLowerCase().replaceAll('-', ':'),
    publicKey: asText(field(data, 'PublicKey')),
    vni: asCount(field(data, 'VNI')),
    port: asCount(field(data, 'Port')),
  };
}

const publishedBy = memoize(({ annotations }: KubeNode) => ({
  4: readBackendData(annotations?.[BACKEND_DATA[4]]),
  6: readBackendData(annotations?.[BACKEND_DATA[6]]),
}));
const firstAddress = memoize(({ podCidrs }: KubeNode) => new Map(podCidrs.map((range) => [range, addressIn(range)])));

function modeOfDevice(device = ''): Mode | undefined {
  if (VXLAN_DEVICES[4].test(device) || VXLAN_DEVICES[6].test(device)) return 'vxlan';
  if (device.startsWith('flannel-wg')) return 'wireguard';
  return device === 'flannel.ipip' ? 'ipip' : undefined;
}

/** The backend that it published, else the one that its tables show. */
function modeOf(node: NodeView): Mode | undefined {
  const type = node.annotation(BACKEND_TYPE);
  if (type !== undefined) return MODES.get(type) ?? 'unknown';
  const byDevice = deviceNames(node).map(modeOfDevice);
  return byDevice.find((mode) => mode !== undefined);
}

function podRangesOf(node: NodeView, family: IpFamily): string[] {
  const allocated = podCidrsOf(node, family);
  if (allocated.length > 0) return allocated;
  const bridged = ownRoutes(node, family).find(
    (route) => route.device === 'cni0' && !route.destination.startsWith('fe80'),
  );
  return asRanges(leaseOf(node, family) ?? bridged?.destination);
}

function vxlanOf(node: NodeView, family: IpFamily, published: Published, backend: unknown): Tunnel {
  const prefix = family === 4 ? 'flannel.' : 'flannel-v6.';
  const expectedVni = published.vni ?? asCount(field(backend, 'VNI'));
  const expected = `${prefix}${expectedVni ?? 1}`;
  const device = node.link(expected) ? expected : deviceNames(node).find((name) => VXLAN_DEVICES[family].test(name));
  const actual = node.link(device ?? expected)?.tunnel;
  const configuredPort = backend === undefined ? undefined : (asCount(field(backend, 'Port')) ?? 8472);
  const port = node.os === 'windows' ? 4789 : (actual?.port ?? configuredPort);
  return {
    kind: 'vxlan',
    device: device ?? expected,
    overhead: 50,
    mac: published.mac,
    macAnnotation: BACKEND_DATA[family],
    vni: actual?.vni ?? asCount(device?.slice(prefix.length)) ?? expectedVni,
    // A VNI of 4096 is chosen for Windows, and its port with it.
    port: port ?? (expectedVni === 4096 ? 4789 : 8472),
    portAssumed: port === undefined,
  };
}

function wireguardOf(node: NodeView, family: IpFamily, published: Published, backend: unknown): Tunnel {
  const shared = family === 4 || (field(backend, 'Mode') ?? 'separate') !== 'separate';
  const device = shared ? 'flannel-wg' : 'flannel-wg-v6';
  const listening = node.entries('wireguardDevices')?.find((entry) => entry.device === device)?.port;
  const configured = published.port ?? asCount(field(backend, shared ? 'ListenPort' : 'ListenPortV6'));
  // A device that could not bind its port shows none, or a random one.
  const port = configured ?? (node.link(device)?.up === false ? undefined : asCount(listening));
  return {
    kind: 'wireguard',
    device,
    overhead: 80,
    oneRoute: true,
    publicKey: published.publicKey,
    port: port ?? (shared ? 51820 : 51821),
    portAssumed: port === undefined,
  };
}

function tunnelOf(node: NodeView, family: IpFamily, mode: Mode, backend: unknown): Tunnel | undefined {
  const published = node.kube ? publishedBy(node.kube)[family] : {};
  if (mode === 'vxlan') return vxlanOf(node, family, published, backend);
  if (mode === 'wireguard') return wireguardOf(node, family, published, backend);
  return mode === 'ipip' && family === 4 ? { kind: 'ipip', device: 'flannel.ipip', overhead: 20 } : undefined;
}

/** Whether peers on the same link are routed to directly, and none of them through the tunnel. */
function routesDirectly(sample: readonly NodeView[]): boolean {
  const nodes = sample.slice(0, COMPARED_NODES);
  const routes = nodes.flatMap((peer) => {
    const [range = ''] = podRangesOf(peer, 4);
    const address = peer.annotation(PUBLIC_IP[4]) ?? primaryAddress(peer, 4) ?? '';
    return nodes.flatMap((node) => {
      const route = node.routesTo(range)?.find(({ destination, gateway }) => destination === range && gateway);
      return route ? [{ tunnelled: modeOfDevice(route.device) !== undefined, onLink: isOnLink(node, address) }] : [];
    });
  });
  return routes.some(({ tunnelled }) => !tunnelled) && !routes.some(({ tunnelled, onLink }) => tunnelled && onLink);
}

function defaultMode(view: ClusterView, backend: unknown, distribution: Distribution): Mode {
  const nodes = sampledNodes(view);
  const configured = MODES.get(asText(field(backend, 'Type')) ?? serverFlag(view, '--flannel-backend'));
  const seen = commonest(nodes.map(modeOf)) ?? configured;
  if (seen) return seen;
  if (routesDirectly(nodes)) return 'direct';
  const tablesAtHand = nodes.some((node) => node.has('links') || sampleRoutes(node, 4).length > 0);
  return ['k3s', 'rke2'].includes(distribution.name) && !tablesAtHand ? 'vxlan' : 'unknown';
}

/** The part of an attachment that no other node bears on. */
type OwnPart = Pick<DesignedAttachment, 'mode' | 'podRanges' | 'tunnel' | 'overwritten' | 'lease'> & {
  published?: string;
};

const rememberSettings = memoizeLast<DesignedAttachment['configured']>();
const ownParts = { 4: notedWith<OwnPart>(), 6: notedWith<OwnPart>() };

export function flannelDesign(installation: Installation): Design {
  const { view, distribution } = installation;
  const bridge = isCanal(installation) ? undefined : 'cni0';
  const texts = FLANNEL_CONFIG_MAPS.map((name) => configMap(view, name)?.data['net-conf.json']);
  const configText = texts.find((text) => text !== undefined);
  const config = parseJson(configText);
  const backend = field(config, 'Backend');
  const usualMode = defaultMode(view, backend, distribution);
  const nodes = sampledNodes(view);
  const configured = asRanges(field(config, 'Network'), field(config, 'IPv6Network'));
  const fromNodes = ['FLANNEL_NETWORK', 'FLANNEL_IPV6_NETWORK'].map((key) =>
    commonest(nodes.map((node) => node.subnetEnv(key))),
  );
  const settings = rememberSettings(view.entries('nodes'), [configText], () => ({
    mode: MODES.get(asText(field(backend, 'Type'))),
    vni: asCount(field(backend, 'VNI')),
    port: asCount(field(backend, 'Port')),
  }));

  function ownPart(node: NodeView, family: IpFamily): OwnPart {
    const mode = modeOf(node) ?? usualMode;
    const podRanges = podRangesOf(node, family);
    const tunnel = tunnelOf(node, family, mode, backend);
    const [range] = podRanges;
    if (tunnel && range) tunnel.address = (node.kube && firstAddress(node.kube).get(range)) ?? addressIn(range);
    const published = asAddress(node.annotation(PUBLIC_IP[family]));
    const overwritten = published !== undefined && node.annotation(PUBLIC_IP_OVERWRITE[family]) === published;
    const leased = leaseOf(node, family);
    const lease = leased ? { source: 'subnet.env', range: leased } : undefined;
    return { mode, podRanges, tunnel, published, overwritten, lease };
  }

  const ownInputs = [usualMode, configText];

  function attach(node: NodeView, family: IpFamily): DesignedAttachment {
    const own = ownParts[family](node, ownInputs, () => ownPart(node, family));
    const { mode, podRanges, tunnel, published, overwritten, lease } = own;
    return {
      node,
      family,
      mode,
      podRanges,
      endpoint: published ?? inferEndpoint(view, node, family, tunnel),
      published: published !== undefined,
      overwritten,
      tunnel,
      configured: settings,
      bridge,
      lease,
    };
  }

  return {
    directOnSameSubnet:
      usualMode !== 'direct' &&
      (backend === undefined ? routesDirectly(nodes) : field(backend, 'DirectRouting') === true),
    bgp: false,
    routesPerPeer: true,
    podRanges: configured.length > 0 ? configured : asRanges(fromNodes),
    attach,
  };
}
