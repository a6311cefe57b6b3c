// Restarting and configuring k3s and RKE2.

import semver from 'semver';
import type { FixStep } from '../finding.ts';
import { type ClusterView, distributionOf, isServer, listOf } from '../view/index.ts';
import { fileEdit, followedBy, kubectlFor, patchFromSaved, saveCommand, savedCopyOf } from './edits.ts';
import { editStep, type SettingText, type SettingValue, stepText } from './settings.ts';
import { quote, sh } from './shell.ts';
import { elsewhere, onNodes } from './steps.ts';

/** The systemd unit of k3s or RKE2 on a node. */
export function rancherUnit(view: ClusterView, node: string): string {
  const known = view.node(node);
  const server = known !== undefined && isServer(known);
  if (distributionOf(view).name === 'rke2') return server ? 'rke2-server' : 'rke2-agent';
  return server ? 'k3s' : 'k3s-agent';
}

export function restartRancher(
  view: ClusterView,
  nodes: readonly string[],
  purpose: FixStep['purpose'] = 'now',
): FixStep[] {
  const title = `Restart ${distributionOf(view).name === 'rke2' ? 'RKE2' : 'k3s'}, one node at a time`;
  const disruption = 'Pods keep running. On a server, the Kubernetes API is away for some seconds.';
  const work = nodes.map((node) => ({ node, commands: [sh`systemctl restart ${rancherUnit(view, node)}`] }));
  return onNodes({ purpose, title, disruption }, work);
}

const FIRST_WITH_DROP_INS = '1.21.0';

interface NodeValue {
  node: string;
  value: SettingValue;
}

function flagInUnit(view: ClusterView, text: SettingText, key: string, values: readonly NodeValue[]): FixStep[] {
  if (values.length === 0) return [];
  const edits = listOf(
    values.map(({ node, value }) => `--${key}=${value} in ${rancherUnit(view, node)}.service on ${node}`),
  );
  const title = `${text.title}: add ${edits} to ExecStart, then reload systemd and restart the unit`;
  return [elsewhere(stepText({ disruption: 'Pods keep running.', ...text, title }))];
}

/** A flag of k3s or RKE2, as a drop-in of its config file, and the restart. `key` has no leading dashes. */
export function rancherSetting(
  view: ClusterView,
  text: SettingText,
  key: string,
  values: readonly NodeValue[],
): FixStep[] {
  const { name, version = FIRST_WITH_DROP_INS } = distributionOf(view);
  const product = name === 'rke2' ? 'rke2' : 'k3s';
  if (semver.lt(version, FIRST_WITH_DROP_INS)) return flagInUnit(view, text, key, values);
  const path = `/etc/rancher/${product}/config.yaml.d/90-${key}.yaml`;
  const disruption = `${product} restarts, and pods keep running. The same flag on its command line would win over this file.`;
  const work = values.map(({ node, value }) => {
    const restart = sh`systemctl restart ${rancherUnit(view, node)}`;
    return { node, ...followedBy(fileEdit(path, [`${key}: ${JSON.stringify(value)}`]), [restart]) };
  });
  return onNodes(stepText({ disruption, ...text }), work);
}

/**
 * Values for a chart that RKE2 manages, such as `rke2-canal`. Most of them change only a ConfigMap, which agents read
 * when they start: pass the commands that restart them.
 */
export function rke2ChartSetting(
  text: SettingText,
  chart: string,
  values: object,
  restart: readonly string[] = [],
): FixStep {
  const object = { name: `helmchartconfig/${chart}`, namespace: 'kube-system' };
  const config = {
    apiVersion: 'helm.cattle.io/v1',
    kind: 'HelmChartConfig',
    metadata: { name: chart, namespace: object.namespace },
    spec: { valuesContent: JSON.stringify(values) },
  };
  const [kubectl, saved] = [kubectlFor(object), quote(savedCopyOf(object))];
  const [unlessItExisted, ifItExisted] = [`[ -s ${saved} ] ||`, `[ ! -s ${saved} ] ||`];
  const edit = {
    commands: [
      saveCommand(object).replace(' --output', ' --ignore-not-found --output'),
      `${unlessItExisted} ${sh`printf '%s' ${JSON.stringify(config)}`} | kubectl create --filename=-`,
      `${ifItExisted} ${kubectl} ${sh`edit ${object.name}`}`,
    ],
    undo: [
      `${ifItExisted} ${patchFromSaved(object, 'merge', '{spec: {valuesContent: .spec.valuesContent}}')}`,
      // An empty file shows that there was none. A missing file shows nothing, so then it stays.
      `[ ! -e ${saved} ] || ${unlessItExisted} ${kubectl} ${sh`delete ${object.name}`}`,
    ],
  };
  // The last run's job is complete already, so RKE2 needs a moment to replace it.
  const wait = ['sleep 20', `${kubectl} ${sh`wait job/helm-install-${chart} --for=condition=complete --timeout=5m`}`];
  const title = `${text.title} (if the HelmChartConfig ${chart} exists, an editor opens: merge ${config.spec.valuesContent} into its values, and into the file or Rancher setting that it comes from)`;
  return editStep({ ...text, title }, followedBy(edit, restart.length > 0 ? [...wait, ...restart] : []));
}

/** The same value for every server, as `rancherSetting` takes it. */
export function onServers(view: ClusterView, value: SettingValue): NodeValue[] {
  return view.nodes.filter(isServer).map((node) => ({ node: node.name, value }));
}
