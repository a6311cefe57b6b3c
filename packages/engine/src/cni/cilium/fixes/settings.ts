// Where a setting of Cilium has to be made so that it lasts.

import type { FixStep } from '../../../finding.ts';
import {
  elsewhere,
  rke2ChartSetting,
  type SettingText,
  type SettingValue,
  sh,
  stepText,
  withKubectl,
} from '../../../fixes/index.ts';
import { listOf } from '../../../view/index.ts';
import { rolloutCommands } from '../../shared/agent-fixes.ts';
import type { Network } from '../../types.ts';

/** Values of Cilium's chart. */
export function ciliumSetting(cni: Network, text: SettingText, values: Record<string, SettingValue>): FixStep {
  const { agent, install, version } = cni;
  if (install === 'addon') return rke2ChartSetting(text, 'rke2-cilium', values, rolloutCommands(cni));
  if (install === 'managed') {
    const wanted = listOf(Object.entries(values).map(([key, value]) => `${key}=${value}`));
    const title = `${text.title}: the cloud runs this Cilium and undoes edits, so ask for ${wanted} in the cluster's network settings, or of its support`;
    return elsewhere(stepText({ ...text, title }));
  }
  const release = sh`cilium --namespace=${agent?.namespace ?? 'kube-system'}`;
  const flags = Object.entries(values).map(([key, value]) => `--set=${key}=${value}`);
  const pinned = version ? sh`--version=${version}` : '--version="$INSTALLED_VERSION"';
  const upgrade = `helm upgrade ${release} cilium/cilium ${pinned} ${sh`--reuse-values ${flags}`}`;
  return withKubectl(
    stepText(text),
    [upgrade, ...rolloutCommands(cni)],
    [`helm rollback ${release}`, ...rolloutCommands(cni)],
  );
}

export function setChartValues(cni: Network, title: string, values: Record<string, SettingValue>): FixStep[] {
  return [ciliumSetting(cni, { title }, values)];
}
