// Where a setting of Calico has to be made so that it lasts.

import type { FixStep } from '../../../finding.ts';
import { rke2ChartSetting, type SettingText, type SettingValue, specSetting } from '../../../fixes/index.ts';
import type { Network } from '../../types.ts';

const cleared = (fields: object): object => Object.fromEntries(Object.keys(fields).map((key) => [key, null]));

export function felixSetting(text: SettingText, spec: Record<string, SettingValue>): FixStep {
  return specSetting(text, 'felixconfiguration/default', spec, cleared(spec));
}

/** Fields of `calicoNetwork`, for Calico under its operator. */
export function calicoOperatorSetting(cni: Network, text: SettingText, calicoNetwork: object): FixStep {
  if (cni.install === 'addon') return rke2ChartSetting(text, 'rke2-calico', { installation: { calicoNetwork } });
  return specSetting(text, 'installation/default', { calicoNetwork }, { calicoNetwork: cleared(calicoNetwork) });
}
