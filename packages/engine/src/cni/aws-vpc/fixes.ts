import type { FixStep } from '../../finding.ts';
import { eksAddonSetting, type SettingText, type SettingValue } from '../../fixes/index.ts';
import { listOf } from '../../view/index.ts';
import { agentEnvSetting } from '../shared/agent-fixes.ts';
import type { FixText, Mtus } from '../shared/fixes.ts';
import { keepInChart, MASQUERADE_TITLE, roomAdvice } from '../shared/usual-fixes.ts';
import type { Network } from '../types.ts';
import { EXTERNAL_SNAT } from './traits.ts';

/** Environment variables of aws-node: in the add-on where EKS manages it, and otherwise on its DaemonSet. */
export function awsNodeSetting(cni: Network, text: SettingText, env: Record<string, SettingValue>): FixStep[] {
  if (cni.install !== 'addon') {
    const values = listOf(Object.entries(env).map(([key, value]) => `env.${key}=${value}`));
    return [...agentEnvSetting(cni, text, env), ...keepInChart(cni, values)];
  }
  const pairs = Object.entries(env).map(([key, value]) => [key, String(value)]);
  return [eksAddonSetting(text, 'vpc-cni', { env: Object.fromEntries(pairs) })];
}

export function keepMtu(cni: Network, text: FixText, { underlay, pods }: Mtus): FixStep[] {
  return awsNodeSetting(cni, text, { AWS_VPC_ENI_MTU: underlay, POD_MTU: pods });
}

export function masquerade(cni: Network): FixStep[] {
  const title = `${MASQUERADE_TITLE}, or give the pods' subnets a NAT gateway`;
  return awsNodeSetting(cni, { title }, { [EXTERNAL_SNAT]: false });
}

export function makeRoom(cni: Network): FixStep[] {
  const title = 'Keep fewer spare addresses on each node';
  return [
    ...awsNodeSetting(cni, { title }, { WARM_IP_TARGET: 2, MINIMUM_IP_TARGET: 10 }),
    roomAdvice(
      "If the subnet is full, add subnets for pods. If the instance's interfaces are, set ENABLE_PREFIX_DELEGATION=true or lower max-pods",
    ),
  ];
}
