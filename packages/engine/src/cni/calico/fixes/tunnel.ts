import type { FixStep } from '../../../finding.ts';
import { kubespraySetting } from '../../../fixes/index.ts';
import type { FixText, PortChange, TunnelSetting, TunnelSettings } from '../../shared/fixes.ts';
import type { Network } from '../../types.ts';
import { felixValue, isOff } from '../felix.ts';
import { backendOf, isOlderThan, podPools } from '../resources.ts';
import { type PoolChange, poolSettings } from './pools.ts';
import { FELIX_RESTARTS, felixSetting } from './settings.ts';

type Kind = 'vxlan' | 'ipip';

const FELIX_KEYS: Partial<Record<TunnelSetting, string>> = { VNI: 'vxlanVNI', port: 'vxlanPort' };
const INVENTORY_KEYS: Record<string, string> = { vxlanVNI: 'calico_vxlan_vni', vxlanPort: 'calico_vxlan_port' };
const USUAL_POOL = { name: 'default-ipv4-ippool', spec: {} };

/** From this version on, Felix turns a tunnel on when a pool asks for it, unless a setting says otherwise. */
export const FOLLOWS_POOLS_FROM = '3.23.0';

function felixAndInventory(cni: Network, text: FixText, key: string, value: string | number): FixStep[] {
  const variable = INVENTORY_KEYS[key];
  const steps = felixSetting(cni, text, key, () => value);
  return variable && steps.length > 0 ? [...steps, ...kubespraySetting(cni.view, { [variable]: value })] : steps;
}

export function movePort(cni: Network, text: FixText, { tunnel, family, port }: PortChange): FixStep[] {
  const key = tunnel.kind === 'wireguard' ? `wireguardListeningPort${family === 6 ? 'V6' : ''}` : 'vxlanPort';
  return felixAndInventory(cni, text, key, port);
}

export function enableTunnel(cni: Network, kind: Kind, purpose: FixStep['purpose']): FixStep[] {
  const key = `${kind}Enabled`;
  const text = { purpose, title: `Have Felix run the tunnel: set ${key} to true`, disruption: FELIX_RESTARTS };
  return felixSetting(cni, text, key, () => true);
}

/** Moves IPv4 pools to a tunnel. A pool may have only one kind, and Felix must not have that kind switched off. */
export function tunnelPools(cni: Network, text: FixText, kind: Kind, mode: 'Always' | 'CrossSubnet'): FixStep[] {
  const collected = podPools(cni.view).filter(({ spec }) => !String(spec.cidr).includes(':'));
  const pools: PoolChange['pool'][] = collected.length > 0 ? collected : [USUAL_POOL];
  const spec: PoolChange['spec'] =
    kind === 'vxlan' ? { ipipMode: 'Never', vxlanMode: mode } : { ipipMode: mode, vxlanMode: 'Never' };
  const changes = pools.filter((pool) => pool.spec[`${kind}Mode`] !== mode).map((pool) => ({ pool, spec }));
  const setting = felixValue(cni, `${kind}Enabled`);
  const staysOff = setting ? isOff(setting) : isOlderThan(cni, FOLLOWS_POOLS_FROM);
  return [
    ...(staysOff ? enableTunnel(cni, kind, text.purpose) : []),
    ...poolSettings(cni, text, changes),
    ...kubespraySetting(cni.view, {
      calico_ipip_mode: spec.ipipMode ?? mode,
      calico_vxlan_mode: spec.vxlanMode ?? mode,
    }),
  ];
}

/** The only change of backend that Calico is asked for is to VXLAN, for Windows nodes. */
export function setTunnel(cni: Network, text: FixText, settings: TunnelSettings): FixStep[] {
  if (settings.has('backend')) return tunnelPools(cni, text, 'vxlan', 'Always');
  return [...settings].flatMap(([setting, value]) =>
    felixAndInventory(cni, text, FELIX_KEYS[setting] ?? setting, value),
  );
}

export function encapsulate(cni: Network, text: FixText, acrossSubnetsOnly: boolean): FixStep[] {
  const backend = backendOf(cni);
  // A Calico that only enforces policy makes no tunnels.
  if (backend === 'none') return [];
  // IPIP gets its routes from BGP.
  const kind = cni.mode === 'vxlan' || backend === 'vxlan' ? 'vxlan' : 'ipip';
  return tunnelPools(cni, text, kind, acrossSubnetsOnly ? 'CrossSubnet' : 'Always');
}
