import type { FixStep } from '../../../finding.ts';
import { rke2ChartSetting } from '../../../fixes/index.ts';
import { vethMtuSetting } from '../../calico/fixes/mtu.ts';
import { rolloutCommands } from '../../shared/agent-fixes.ts';
import type { FixText, Mtus } from '../../shared/fixes.ts';
import { keepMtuByHand } from '../../shared/usual-fixes.ts';
import type { Network } from '../../types.ts';
import { isCanal } from '../signs.ts';
import { flannelBackendSetting } from './settings.ts';

/** flannel is told the underlay's MTU, and subtracts its overhead. Under Canal, Calico is also told the pods'. */
export function keepMtu(cni: Network, text: FixText, { underlay, pods }: Mtus): FixStep[] {
  const canal = isCanal(cni);
  if (canal && cni.install === 'addon')
    return [
      rke2ChartSetting(
        text,
        'rke2-canal',
        { flannel: { mtu: underlay }, calico: { vethuMTU: pods } },
        rolloutCommands(cni),
      ),
    ];
  if (cni.mode === 'vxlan' || cni.mode === 'wireguard')
    return flannelBackendSetting(cni, text, { MTU: underlay }, canal ? { veth_mtu: String(pods) } : undefined);
  return canal ? [vethMtuSetting(cni, text, 'canal-config', pods)] : keepMtuByHand(cni, text);
}
