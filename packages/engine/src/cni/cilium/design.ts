import type { CniResource, IpFamily } from '@podpath/snapshot/wire';
import { asCount, asRanges, contains, familyOf, field, memoize, type NodeView, resourcesOf } from '../../view/index.ts';
import { addressOn, podCidrsOf, primaryAddress, sampleRoutes } from '../shared/node-tables.ts';
import { sampledNodes } from '../shared/sample.ts';
import type { Design, DesignedAttachment, Installation, Mode, Tunnel } from '../types.ts';
import { ciliumConfig } from './signs.ts';

type Config = Record<string, string>;

const ciliumNodes = memoize(
  (resources: readonly CniResource[]) =>
    new Map(
      resources.map(({ name, spec, annotations }) => [
        name,
        { ranges: asRanges(field(spec, 'ipam', 'podCIDRs')), publicKey: annotations?.['network.cilium.io/wg-pub-key'] },
      ]),
    ),
);

function modeOf(config: Config | undefined, nodes: readonly NodeView[]): Mode {
  if (config) {
    if (config['routing-mode'] === 'native' || config.tunnel === 'disabled') return 'direct';
    return [config['tunnel-protocol'], config.tunnel].includes('geneve') ? 'geneve' : 'vxlan';
  }
  if (nodes.some((node) => node.link('cilium_geneve'))) return 'geneve';
  return nodes.some((node) => node.link('cilium_vxlan')) ? 'vxlan' : 'unknown';
}

function tunnelOf(node: NodeView, mode: Mode, config: Config | undefined): Tunnel | undefined {
  if (mode !== 'vxlan' && mode !== 'geneve') return undefined;
  const device = `cilium_${mode}`;
  const port = node.link(device)?.tunnel?.port ?? asCount(config?.['tunnel-port']);
  const usualPort = mode === 'vxlan' ? 8472 : 6081;
  return { kind: mode, device, overhead: 50, port: port ?? usualPort, portAssumed: port === undefined };
}

function hasPodRoutes(node: NodeView, config: Config | undefined): boolean {
  if (config) return config['enable-endpoint-routes'] === 'true';
  return sampleRoutes(node, 4).some(({ device }) => device?.startsWith('lxc'));
}

export function ciliumDesign({ view }: Installation): Design {
  const config = ciliumConfig(view);
  const mode = modeOf(config, sampledNodes(view));
  const known = ciliumNodes(resourcesOf(view, 'CiliumNode'));

  function podRangesOf(node: NodeView, family: IpFamily): string[] {
    const allocated = known.get(node.name)?.ranges.filter((range) => familyOf(range) === family);
    if (allocated?.length) return allocated;
    // Its own pool ignores `spec.podCIDR`, which then does not hold its router's address.
    const router = addressOn(node, 'cilium_host', family);
    return podCidrsOf(node, family).filter(
      (range) => config?.ipam === 'kubernetes' || (router && contains(range, router)),
    );
  }

  function attach(node: NodeView, family: IpFamily): DesignedAttachment {
    const tunnel = tunnelOf(node, mode, config);
    const encrypts = config?.['enable-wireguard'] === 'true' || node.link('cilium_wg0') !== undefined;
    const publicKey = known.get(node.name)?.publicKey;
    // One tunnel carries both families, over IPv4 unless told otherwise.
    const underlay = tunnel && config?.['underlay-protocol'] !== 'ipv6' ? 4 : family;
    return {
      node,
      family,
      mode,
      podRanges: podRangesOf(node, family),
      endpoint: primaryAddress(node, underlay),
      published: false,
      tunnel,
      configured: { port: asCount(config?.['tunnel-port']) },
      routerDevice: tunnel && 'cilium_host',
      bpfDevices: { pods: 'lxc*', others: 'cilium_*', hasPodRoutes: hasPodRoutes(node, config) },
      encryption: encrypts
        ? { kind: 'wireguard', device: 'cilium_wg0', overhead: 80, port: 51871, publicKey, allowsSingleAddresses: true }
        : undefined,
    };
  }

  const ownsPool = (config?.ipam ?? 'cluster-pool') === 'cluster-pool';
  return {
    directOnSameSubnet: false,
    bgp: false,
    routesPerPeer: mode !== 'direct' || config?.['auto-direct-node-routes'] === 'true',
    podRanges: ownsPool ? asRanges(config?.['cluster-pool-ipv4-cidr'], config?.['cluster-pool-ipv6-cidr']) : [],
    attach,
  };
}
