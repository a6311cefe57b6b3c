import type { FixStep } from '../../../finding.ts';
import { onServers, rancherSetting, restartRancher } from '../../../fixes/index.ts';
import { isServer } from '../../../view/index.ts';
import type { FixText, PortChange, TunnelSetting, TunnelSettings } from '../../shared/fixes.ts';
import type { Network } from '../../types.ts';
import { flannelBackendSetting } from './settings.ts';

const BACKEND_KEYS: Record<TunnelSetting, string> = { backend: 'Type', VNI: 'VNI', port: 'Port' };

export function movePort(cni: Network, text: FixText, { tunnel, family, port }: PortChange): FixStep[] {
  const key = tunnel.kind === 'wireguard' ? `ListenPort${family === 6 ? 'V6' : ''}` : 'Port';
  return flannelBackendSetting(cni, text, { [key]: port });
}

export function setTunnel(cni: Network, text: FixText, settings: TunnelSettings): FixStep[] {
  const backend = [...settings].map(([setting, value]) => [BACKEND_KEYS[setting], value]);
  return flannelBackendSetting(cni, text, Object.fromEntries(backend));
}

export function encapsulate(cni: Network, text: FixText, acrossSubnetsOnly: boolean): FixStep[] {
  const { view, install, directOnSameSubnet, mode } = cni;
  if (install !== 'embedded' || (directOnSameSubnet && mode !== 'direct')) {
    return flannelBackendSetting(cni, text, { Type: 'vxlan', DirectRouting: acrossSubnetsOnly });
  }
  const agents = view.nodes.filter((node) => !isServer(node)).map((node) => node.name);
  return [
    ...rancherSetting(view, text, 'flannel-backend', onServers(view, 'vxlan')),
    ...restartRancher(view, agents, text.purpose),
  ];
}
