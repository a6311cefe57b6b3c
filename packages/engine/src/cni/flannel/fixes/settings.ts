// Where a setting of flannel has to be made so that it lasts.

import type { FixStep } from '../../../finding.ts';
import {
  onEach,
  rancherSetting,
  rke2ChartSetting,
  type SettingText,
  type SettingValue,
  sh,
  stepText,
  withKubectl,
} from '../../../fixes/index.ts';
import { configMap, listOf } from '../../../view/index.ts';
import { rolloutCommands } from '../../shared/agent-fixes.ts';
import { keepInChart } from '../../shared/usual-fixes.ts';
import type { Network } from '../../types.ts';
import { FLANNEL_CONFIG_MAPS, isCanal } from '../signs.ts';

/** What flannel's charts call the keys of `Backend`. */
const FLANNEL_CHART_KEYS: Record<string, string> = {
  Type: 'backend',
  Port: 'backendPort',
  ListenPort: 'backendPort',
  ListenPortV6: 'backendPortv6',
  VNI: 'vni',
  MTU: 'mtu',
  DirectRouting: 'directRouting',
};

const K3S_OWN_CONFIG = '/var/lib/rancher/k3s/agent/etc/flannel/net-conf.json';
const K3S_FLANNEL_CONFIG = '/etc/rancher/k3s/flannel-net-conf.json';

/**
 * Keys of `Backend` in flannel's `net-conf.json`. It is edited in place, since it may hold a key that we never see.
 * `beside` holds other keys of its ConfigMap, which change in the same edit.
 */
export function flannelBackendSetting(
  cni: Network,
  text: SettingText,
  backend: Record<string, SettingValue>,
  beside?: Record<string, string>,
): FixStep[] {
  const { agent, install } = cni;
  const canal = isCanal(cni);
  if (install === 'addon') {
    const values = Object.entries(backend).map(([key, value]) => [FLANNEL_CHART_KEYS[key] ?? key, value]);
    return [
      rke2ChartSetting(
        text,
        canal ? 'rke2-canal' : 'rke2-flannel',
        { flannel: Object.fromEntries(values) },
        rolloutCommands(cni),
      ),
    ];
  }
  const merge = `.Backend += ${JSON.stringify(backend)}`;
  if (install === 'embedded' || !agent) {
    const nodes = cni.view.nodes.filter((node) => node.os === 'linux').map((node) => node.name);
    // The edit starts from the file of an earlier fix, if there is one, so that its keys are kept.
    const before = `${K3S_FLANNEL_CONFIG}.before`;
    const values = nodes.map((node) => ({ node, value: K3S_FLANNEL_CONFIG }));
    return [
      ...onEach(
        stepText({ ...text, disruption: 'None until k3s restarts.' }),
        nodes,
        [
          'mkdir -p /etc/rancher/k3s',
          sh`cp ${K3S_OWN_CONFIG} ${before}`,
          sh`[ ! -e ${K3S_FLANNEL_CONFIG} ] || cp ${K3S_FLANNEL_CONFIG} ${before}`,
          sh`jq ${merge} ${before} > ${K3S_FLANNEL_CONFIG}`,
        ],
        [
          sh`mv ${before} ${K3S_FLANNEL_CONFIG}`,
          // A plain copy of k3s's own file would go stale, and a later fix would start from it.
          sh`if cmp -s ${K3S_OWN_CONFIG} ${K3S_FLANNEL_CONFIG}; then rm ${K3S_FLANNEL_CONFIG}; fi`,
        ],
      ),
      ...rancherSetting(
        cni.view,
        { ...text, title: 'Have k3s use that file (--flannel-conf)' },
        'flannel-conf',
        values,
      ),
    ];
  }
  const names = FLANNEL_CONFIG_MAPS.filter((name) => !canal || name.includes('canal'));
  const found = names.map((name) => configMap(cni.view, name)).find((map) => map !== undefined);
  const get = sh`kubectl --namespace=${found?.namespace ?? agent.namespace} get configmap/${found?.name ?? (canal ? 'canal-config' : 'kube-flannel-cfg')} --output=json`;
  const others = beside ? ` | .data += ${JSON.stringify(beside)}` : '';
  const edit = sh`jq ${`.data["net-conf.json"] |= (fromjson | ${merge} | tojson)${others}`}`;
  const commands = [`${get} > flannel-config.json`, `${edit} flannel-config.json | kubectl replace --filename=-`];
  const restore = "jq 'del(.metadata.resourceVersion)' flannel-config.json | kubectl replace --filename=-";
  const chartValues = Object.entries(backend).map(
    ([key, value]) => `flannel.${FLANNEL_CHART_KEYS[key] ?? key}=${value}`,
  );
  return [
    withKubectl(stepText(text), [...commands, ...rolloutCommands(cni)], [restore, ...rolloutCommands(cni)]),
    ...keepInChart(cni, listOf(chartValues)),
  ];
}
