// The CNI's agent: what it is called here, its version, and how it was installed.
import type { Container, KubeDaemonSet, KubePod } from '@podpath/snapshot/wire';
import { type ClusterView, commonest } from '../view/index.ts';
import { isAgentOf } from './detect.ts';
import { plainVersion } from './distribution.ts';
import { resourcesOf } from './settings.ts';
import type { Cni, CniAgent, CniName, Distribution } from './types.ts';

type Workload = KubePod | KubeDaemonSet;

const USUAL_AGENTS: Partial<Record<CniName, CniAgent>> = {
  flannel: { namespace: 'kube-flannel', daemonSet: 'kube-flannel-ds', selector: 'app=flannel' },
  calico: { namespace: 'kube-system', daemonSet: 'calico-node', selector: 'k8s-app=calico-node' },
  cilium: { namespace: 'kube-system', daemonSet: 'cilium', selector: 'k8s-app=cilium' },
  'aws-vpc': { namespace: 'kube-system', daemonSet: 'aws-node', selector: 'k8s-app=aws-node' },
};

function daemonSetOf(workload: Workload): string {
  return 'status' in workload ? (workload.owner?.name ?? workload.name.replace(/-[a-z0-9]{5}$/, '')) : workload.name;
}

function versionOf(name: CniName, containers: readonly Container[] = []): string | undefined {
  // Canal's pod holds Calico's image too.
  const main = containers.find(({ image }) => image?.includes(name)) ?? containers[0];
  const tag = main?.image?.split('@')[0]?.split('/').at(-1)?.split(':')[1];
  return tag !== undefined && /^v?\d+\.\d+/.test(tag) ? plainVersion(tag) : undefined;
}

function installOf(view: ClusterView, name: CniName, distribution: Distribution, agent?: Workload): Cni['install'] {
  const manager = agent?.labels?.['app.kubernetes.io/managed-by'];
  if (name === 'flannel' && distribution.name === 'k3s' && !agent) return 'embedded';
  if (distribution.name === 'rke2' || (name === 'aws-vpc' && manager !== 'Helm')) return 'addon';
  if (name === 'calico' && (agent?.namespace === 'calico-system' || resourcesOf(view, 'Installation').length > 0)) {
    return 'operator';
  }
  if (name === 'cilium' || manager === 'Helm') return 'helm';
  return agent ? 'manifest' : 'unknown';
}

export function describeAgent(
  view: ClusterView,
  name: CniName,
  distribution: Distribution,
): Pick<Cni, 'agent' | 'canal' | 'install' | 'version'> {
  const isLinuxAgent = (workload: Workload): boolean => isAgentOf(name, workload) && !workload.name.includes('windows');
  const pods = view.entries('pods')?.filter(isLinuxAgent) ?? [];
  const workloads = [...(view.entries('daemonSets')?.filter(isLinuxAgent) ?? []), ...pods];
  const [first] = workloads;
  const install = installOf(view, name, distribution, first);
  const images = new Map(workloads.map(({ containers }) => [containers?.[0]?.image, containers]));
  const version = commonest([...images.values()].map((containers) => versionOf(name, containers)));
  const canal = first?.name.includes('canal') ?? (name === 'flannel' && distribution.name === 'rke2');
  const usual = USUAL_AGENTS[name];
  if (!usual || install === 'embedded') return { canal, install, version };
  const label = ['k8s-app', 'app'].find((key) => first?.labels?.[key] !== undefined);
  const usualSelector = canal ? 'k8s-app=canal' : usual.selector;
  const usualNamespace = install === 'operator' ? 'calico-system' : usual.namespace;
  const agent = {
    namespace: first?.namespace ?? (canal ? 'kube-system' : usualNamespace),
    daemonSet: first ? daemonSetOf(first) : canal ? 'rke2-canal' : usual.daemonSet,
    selector: label ? `${label}=${first?.labels?.[label]}` : usualSelector,
  };
  return { agent, canal, install, version };
}
