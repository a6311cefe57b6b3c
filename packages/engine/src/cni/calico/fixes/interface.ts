// Telling Calico which interface to use between nodes.

import type { FixStep } from '../../../finding.ts';
import { kubespraySetting } from '../../../fixes/index.ts';
import { distinct, listOf } from '../../../view/index.ts';
import { agentEnvSetting } from '../../shared/agent-fixes.ts';
import type { InterfaceChoice, Purpose } from '../../shared/fixes.ts';
import type { Network } from '../../types.ts';
import { calicoOperatorSetting } from './settings.ts';

/** Calico's operator refuses an Installation that names two ways of finding the address. */
const NO_DETECTION = {
  firstFound: null,
  kubernetes: null,
  interface: null,
  skipInterface: null,
  canReach: null,
  cidrs: null,
};

export function useInterface(cni: Network, choices: readonly InterfaceChoice[], purpose: Purpose): FixStep[] {
  const { install } = cni;
  const devices = distinct(choices.map(({ device }) => device));
  const isV6 = choices.every(({ at }) => at.family === 6);
  const [variable, fieldName] = isV6
    ? ['IP6_AUTODETECTION_METHOD', 'nodeAddressAutodetectionV6']
    : ['IP_AUTODETECTION_METHOD', 'nodeAddressAutodetectionV4'];
  const pattern = `^(${devices.join('|')})$`;
  const method = devices.length > 0 ? `interface=${pattern}` : 'kubernetes-internal-ip';
  const detection = {
    ...NO_DETECTION,
    ...(devices.length > 0 ? { interface: pattern } : { kubernetes: 'NodeInternalIP' }),
  };
  const what = `Have Calico use ${listOf(devices) || "each node's InternalIP"}`;
  const byOperator = (text: { title: string; purpose?: Purpose }): FixStep =>
    calicoOperatorSetting(cni, text, { [fieldName]: detection });
  if (install === 'operator' || install === 'addon') return [byOperator({ purpose, title: what })];
  return [
    ...agentEnvSetting(cni, { purpose, title: what }, { [variable]: method }),
    ...kubespraySetting(cni.view, { [isV6 ? 'calico_ip6_auto_method' : 'calico_ip_auto_method']: method }),
    byOperator({ title: 'If the Tigera operator manages Calico, it undoes that: set this instead' }),
  ];
}
