// Where a setting has to be made so that it lasts, for each distribution and each way of installing a CNI.
import semver from 'semver';
import { cniOf, configMap, FLANNEL_CONFIG_MAPS } from '../cni/index.ts';
import type { FixStep } from '../finding.ts';
import { type ClusterView, listOf } from '../view/index.ts';
import { AGENT_RESTART, rancherUnit, rolloutCommands } from './agent.ts';
import { sh, writeFile } from './shell.ts';
import { elsewhere, onEach, onNodes, withKubectl } from './steps.ts';

type Value = string | number | boolean;

export interface SettingText {
  title: string;
  /** The default is `lasting`. */
  purpose?: FixStep['purpose'];
  disruption?: string;
}

const ROLLING = `The agent restarts on each node in turn. ${AGENT_RESTART}`;

function stepText({ title, purpose = 'lasting', disruption = ROLLING }: SettingText): Required<SettingText> {
  return { title, purpose, disruption };
}

const FIRST_WITH_DROP_INS = '1.21.0';

interface NodeValue {
  node: string;
  value: Value;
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
  const { name, version = FIRST_WITH_DROP_INS } = cniOf(view).distribution;
  const product = name === 'rke2' ? 'rke2' : 'k3s';
  if (semver.lt(version, FIRST_WITH_DROP_INS)) return flagInUnit(view, text, key, values);
  const path = `/etc/rancher/${product}/config.yaml.d/90-${key}.yaml`;
  const disruption = `${product} restarts, and pods keep running. The same flag on its command line would win over this file.`;
  const work = values.map(({ node, value }) => {
    const restart = sh`systemctl restart ${rancherUnit(view, node)}`;
    const commands = [...writeFile(path, [`${key}: ${JSON.stringify(value)}`]), restart];
    return { node, commands, undo: [sh`rm ${path}`, restart] };
  });
  return onNodes(stepText({ disruption, ...text }), work);
}

/** Variables for kubespray, whose next run would undo a change made by hand. None under another distribution. */
export function kubespraySetting(view: ClusterView, variables: Record<string, Value>): FixStep[] {
  if (cniOf(view).distribution.name !== 'kubespray') return [];
  const lines = Object.entries(variables).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  const title = `Keep it in kubespray's inventory, under group_vars/k8s_cluster: ${lines.join(', ')}`;
  const command = 'ansible-playbook --become --inventory "$INVENTORY" cluster.yml --tags network';
  return [elsewhere(stepText({ title }), [command])];
}

/** Configuration values of an EKS add-on (`vpc-cni`, `kube-proxy`, `coredns`), which reverts edits made with kubectl. */
export function eksAddonSetting(text: SettingText, addon: string, values: object): FixStep {
  const target = `--cluster-name "$CLUSTER_NAME" ${sh`--addon-name ${addon}`}`;
  const title = `${text.title} (this replaces the add-on's values and undoes edits made with kubectl, so merge in those that the first command shows)`;
  return elsewhere(stepText({ ...text, title }), [
    `aws eks describe-addon ${target} --query addon.configurationValues`,
    `aws eks update-addon ${target} --resolve-conflicts OVERWRITE ${sh`--configuration-values ${JSON.stringify(values)}`}`,
  ]);
}

/** Values for a chart that RKE2 manages, such as `rke2-canal`. */
export function rke2ChartSetting(text: SettingText, chart: string, values: object): FixStep {
  const config = {
    apiVersion: 'helm.cattle.io/v1',
    kind: 'HelmChartConfig',
    metadata: { name: chart, namespace: 'kube-system' },
    spec: { valuesContent: JSON.stringify(values) },
  };
  const title = `${text.title} (if the HelmChartConfig ${chart} exists, add the values to it instead)`;
  return withKubectl(
    stepText({ ...text, title }),
    [sh`printf '%s' ${JSON.stringify(config)} | kubectl create --filename=-`],
    [sh`kubectl --namespace=kube-system delete helmchartconfig/${chart}`],
  );
}

/** Environment variables of the CNI's agent: on its DaemonSet, or in the add-on where EKS manages it. */
export function agentEnvSetting(view: ClusterView, text: SettingText, env: Record<string, Value>): FixStep[] {
  const { agent, name, install } = cniOf(view);
  const pairs = Object.entries(env).map(([key, value]) => [key, String(value)]);
  if (name === 'aws-vpc' && install === 'addon') {
    return [eksAddonSetting(text, 'vpc-cni', { env: Object.fromEntries(pairs) })];
  }
  if (!agent) return [];
  const kubectl = sh`kubectl --namespace=${agent.namespace}`;
  const target = sh`daemonset/${agent.daemonSet}`;
  const command = `${kubectl} set env ${target} ${sh`${pairs.map((pair) => pair.join('='))}`}`;
  return [withKubectl(stepText(text), [command], [`${kubectl} rollout undo ${target}`])];
}

/** Merges fields into an object's spec. The undo removes them, which brings back their defaults. */
export function specSetting(text: SettingText, object: string, spec: object, undo: object): FixStep {
  const patch = (fields: object): string[] => [
    sh`kubectl patch ${object} --type=merge --patch=${JSON.stringify({ spec: fields })}`,
  ];
  return withKubectl(stepText(text), patch(spec), patch(undo));
}

const cleared = (fields: object): object => Object.fromEntries(Object.keys(fields).map((key) => [key, null]));

export function felixSetting(text: SettingText, spec: Record<string, Value>): FixStep {
  return specSetting(text, 'felixconfiguration/default', spec, cleared(spec));
}

/** Fields of `calicoNetwork`, for Calico under its operator. */
export function calicoOperatorSetting(view: ClusterView, text: SettingText, calicoNetwork: object): FixStep {
  if (cniOf(view).install === 'addon')
    return rke2ChartSetting(text, 'rke2-calico', { installation: { calicoNetwork } });
  return specSetting(text, 'installation/default', { calicoNetwork }, { calicoNetwork: cleared(calicoNetwork) });
}

/** Values of Cilium's chart. */
export function ciliumSetting(view: ClusterView, text: SettingText, values: Record<string, Value>): FixStep {
  const { agent, install, version } = cniOf(view);
  if (install === 'addon') return rke2ChartSetting(text, 'rke2-cilium', values);
  const release = sh`cilium --namespace=${agent?.namespace ?? 'kube-system'}`;
  const flags = Object.entries(values).map(([key, value]) => `--set=${key}=${value}`);
  const pinned = version ? sh`--version=${version}` : '--version="$INSTALLED_VERSION"';
  const upgrade = `helm upgrade ${release} cilium/cilium ${pinned} ${sh`--reuse-values ${flags}`}`;
  return withKubectl(stepText(text), [upgrade, ...rolloutCommands(view)], [`helm rollback ${release}`]);
}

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

const K3S_FLANNEL_CONFIG = '/etc/rancher/k3s/flannel-net-conf.json';

/**
 * Keys of `Backend` in flannel's `net-conf.json`. It is edited in place, since it may hold a key that we never see.
 * `beside` holds other keys of its ConfigMap, which change in the same edit.
 */
export function flannelBackendSetting(
  view: ClusterView,
  text: SettingText,
  backend: Record<string, Value>,
  beside?: Record<string, string>,
): FixStep[] {
  const { agent, install, canal } = cniOf(view);
  if (install === 'addon') {
    const values = Object.entries(backend).map(([key, value]) => [FLANNEL_CHART_KEYS[key] ?? key, value]);
    return [rke2ChartSetting(text, canal ? 'rke2-canal' : 'rke2-flannel', { flannel: Object.fromEntries(values) })];
  }
  const merge = `.Backend += ${JSON.stringify(backend)}`;
  if (install === 'embedded' || !agent) {
    const nodes = view.nodes.filter((node) => node.os === 'linux').map((node) => node.name);
    const copy = sh`jq ${merge} /var/lib/rancher/k3s/agent/etc/flannel/net-conf.json > ${K3S_FLANNEL_CONFIG}`;
    const values = nodes.map((node) => ({ node, value: K3S_FLANNEL_CONFIG }));
    return [
      ...onEach(stepText({ ...text, disruption: 'None until k3s restarts.' }), nodes, [
        'mkdir -p /etc/rancher/k3s',
        copy,
      ]),
      ...rancherSetting(view, { ...text, title: 'Have k3s use that file (--flannel-conf)' }, 'flannel-conf', values),
    ];
  }
  const names = FLANNEL_CONFIG_MAPS.filter((name) => !canal || name.includes('canal'));
  const found = names.map((name) => configMap(view, name)).find((map) => map !== undefined);
  const get = sh`kubectl --namespace=${found?.namespace ?? agent.namespace} get configmap/${found?.name ?? (canal ? 'canal-config' : 'kube-flannel-cfg')} --output=json`;
  const others = beside ? ` | .data += ${JSON.stringify(beside)}` : '';
  const edit = sh`jq ${`.data["net-conf.json"] |= (fromjson | ${merge} | tojson)${others}`}`;
  const commands = [`${get} > flannel-config.json`, `${edit} flannel-config.json | kubectl replace --filename=-`];
  const restore = "jq 'del(.metadata.resourceVersion)' flannel-config.json | kubectl replace --filename=-";
  return [withKubectl(stepText(text), [...commands, ...rolloutCommands(view)], [restore, ...rolloutCommands(view)])];
}
