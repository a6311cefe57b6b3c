import type { FixStep } from '../../../finding.ts';
import { kubespraySetting, specSetting } from '../../../fixes/index.ts';
import type { FixText, PortChange, TunnelSetting, TunnelSettings } from '../../shared/fixes.ts';
import type { Network } from '../../types.ts';
import { backendOf, podPools } from '../resources.ts';
import { calicoOperatorSetting, felixSetting } from './settings.ts';

const FELIX_KEYS: Partial<Record<TunnelSetting, string>> = { VNI: 'vxlanVNI', port: 'vxlanPort' };
const USUAL_POOL = 'default-ipv4-ippool';

export function movePort(_cni: Network, text: FixText, { tunnel, family, port }: PortChange): FixStep[] {
  const key = tunnel.kind === 'wireguard' ? `wireguardListeningPort${family === 6 ? 'V6' : ''}` : 'vxlanPort';
  return [felixSetting(text, { [key]: port })];
}

/** The only change of backend that Calico is asked for is to VXLAN, for Windows nodes. */
export function setTunnel({ view }: Network, text: FixText, settings: TunnelSettings): FixStep[] {
  if (!settings.has('backend')) {
    const spec = [...settings].map(([setting, value]) => [FELIX_KEYS[setting], value]);
    return [felixSetting(text, Object.fromEntries(spec))];
  }
  const pools = podPools(view).map((pool) => pool.name);
  const toVxlan = (pool: string): FixStep =>
    specSetting(
      text,
      `ippool/${pool}`,
      { ipipMode: 'Never', vxlanMode: 'Always' },
      { ipipMode: 'Always', vxlanMode: 'Never' },
    );
  return [
    ...(pools.length > 0 ? pools : [USUAL_POOL]).map(toVxlan),
    ...kubespraySetting(view, {
      calico_network_backend: 'vxlan',
      calico_ipip_mode: 'Never',
      calico_vxlan_mode: 'Always',
    }),
  ];
}

export function encapsulate(cni: Network, text: FixText, acrossSubnetsOnly: boolean): FixStep[] {
  const { view, install, mode } = cni;
  // A Calico that only enforces policy makes no tunnels.
  if (backendOf(cni) === 'none') return [];
  const [key, variable] = mode === 'vxlan' ? ['vxlanMode', 'calico_vxlan_mode'] : ['ipipMode', 'calico_ipip_mode'];
  const value = acrossSubnetsOnly ? 'CrossSubnet' : 'Always';
  const pools = podPools(view).filter(({ spec }) => !String(spec.cidr).includes(':'));
  if (install === 'operator' && pools.length > 0) {
    const encapsulation = `${mode === 'vxlan' ? 'VXLAN' : 'IPIP'}${acrossSubnetsOnly ? 'CrossSubnet' : ''}`;
    return [
      calicoOperatorSetting(cni, text, { ipPools: pools.map(({ spec }) => ({ cidr: spec.cidr, encapsulation })) }),
    ];
  }
  const known = pools.length > 0 ? pools : [{ name: USUAL_POOL, spec: {} as Record<string, unknown> }];
  return [
    ...known.map((pool) =>
      specSetting(text, `ippool/${pool.name}`, { [key]: value }, { [key]: pool.spec[key] ?? 'Never' }),
    ),
    ...kubespraySetting(view, { [variable]: value }),
  ];
}
