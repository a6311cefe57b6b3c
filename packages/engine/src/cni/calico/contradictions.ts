// Settings of Calico that work against its pools.

import type { CniResource } from '@podpath/snapshot/wire';
import { contains, familyOf, listOf, resourcesOf } from '../../view/index.ts';
import type { Contradiction, DesignedAttachment, Installation } from '../types.ts';
import { felixConfigurations, felixValue, isOff } from './felix.ts';
import { exportPool, restorePool, runBird, runMesh } from './fixes/bgp.ts';
import { enableTunnel, FOLLOWS_POOLS_FROM } from './fixes/tunnel.ts';
import { backendOf, isOlderThan, podPools } from './resources.ts';

function tunnelOff(
  installation: Installation,
  { node, mode }: DesignedAttachment,
  pool: CniResource | undefined,
): Contradiction[] {
  if (mode !== 'vxlan' && mode !== 'ipip') return [];
  const { view, version } = installation;
  const key = `${mode}Enabled`;
  const asks = `${pool ? `The IPPool ${pool.name}` : 'The pod network'} needs ${mode.toUpperCase()}`;
  const fix: Contradiction['fix'] = (cni) => enableTunnel(cni, mode, 'now');
  const setting = felixValue(installation, key, node.name);
  if (setting) {
    return isOff(setting)
      ? [{ loses: 'tunnel', text: `${asks}, and ${setting.source} sets ${key} to false.`, fix }]
      : [];
  }
  const mayBeOld = version === undefined || isOlderThan(installation, FOLLOWS_POOLS_FROM);
  if (!mayBeOld || !felixConfigurations(view).has('default')) return [];
  const text = `${asks}, and the FelixConfiguration default lacks ${key}, which Calico needs before v${FOLLOWS_POOLS_FROM}.`;
  const doubt = version === undefined ? `The image of calico-node is older than v${FOLLOWS_POOLS_FROM}.` : undefined;
  return [{ loses: 'tunnel', text, byDefault: true, doubt, fix }];
}

/** `routedByFelix`: Felix writes the routes to peers itself, so BGP's settings do not matter. */
export function contradictionsIn(
  installation: Installation,
  routedByFelix: boolean,
): (at: DesignedAttachment) => Contradiction[] {
  const { view } = installation;
  const pools = podPools(view);
  const backend = backendOf(installation);
  const bgp = resourcesOf(view, 'BGPConfiguration').find(({ name }) => name === 'default')?.spec;
  const hasNoPeers = bgp?.nodeToNodeMeshEnabled === false && resourcesOf(view, 'BGPPeer').length === 0;
  const needsBird = !routedByFelix && felixValue(installation, 'programClusterRoutes')?.value !== 'Enabled';
  const holds = ({ spec }: CniResource, range: string): boolean => contains(String(spec.cidr), range);

  function withoutPool({ node, podRanges }: DesignedAttachment): Contradiction[] {
    const ranges = podRanges.filter((range) => !pools.some((pool) => holds(pool, range)));
    if (pools.length === 0 || ranges.length === 0 || backend === 'none') return [];
    const text = `No IPPool covers ${listOf(ranges)} of ${node.name}, and Calico routes only what its pools cover.`;
    return [{ loses: 'routes', text, ranges, fix: restorePool }];
  }

  function withoutBgp({ mode, podRanges }: DesignedAttachment): Contradiction[] {
    if (!needsBird || (mode !== 'ipip' && mode !== 'direct')) return [];
    if (backend !== 'bird') {
      // Without a tunnel, the cloud may do the routing.
      const text = `The pools use IPIP, whose routes come from BGP, and the networking backend is ${backend}, which runs no BGP.`;
      return mode === 'ipip' && podRanges.length > 0 ? [{ loses: 'routes', text, fix: runBird }] : [];
    }
    if (hasNoPeers) {
      const text = 'The BGPConfiguration default has nodeToNodeMeshEnabled off, and no BGPPeer was collected.';
      return [{ loses: 'sessions', text, doubt: '`kubectl get bgppeers` lists none.', fix: runMesh }];
    }
    return pools
      .filter(({ spec }) => spec.disableBGPExport === true)
      .flatMap((pool): Contradiction[] => {
        const ranges = podRanges.filter((range) => holds(pool, range));
        const text = `The IPPool ${pool.name} has disableBGPExport on, so nodes do not announce its blocks.`;
        return ranges.length > 0 ? [{ loses: 'routes', text, ranges, fix: (cni) => exportPool(cni, pool) }] : [];
      });
  }

  return (at) => {
    const pool = pools.find(({ spec }) => spec.disabled !== true && familyOf(String(spec.cidr)) === at.family);
    return [...tunnelOff(installation, at, pool), ...withoutPool(at), ...withoutBgp(at)];
  };
}
