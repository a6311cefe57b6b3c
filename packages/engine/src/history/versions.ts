import { type KubePod, shortHash } from '@podpath/snapshot/wire';
import { isCniAgent } from '../cni/index.ts';
import type { Component } from '../finding.ts';
import { type ClusterView, compareText, memoize, type NodeView, notedWith } from '../view/index.ts';

export const COMPONENTS: readonly Component[] = ['kubelet', 'kernel', 'os', 'runtime', 'cni', 'kube-proxy', 'dns'];

export type Versions = Partial<Record<Component, string>>;

/** By the names that their DaemonSets and Deployments give their pods. */
const POD_NAMES = {
  'kube-proxy': /^kube-proxy-/,
  dns: /^(rke2-coredns-rke2-)?(coredns|kube-dns)(?!-autoscaler)-/,
};

function imageTag(pod: KubePod): string | undefined {
  return /:([\w.-]+)$/.exec(pod.containers?.[0]?.image?.replace(/@.*/, '') ?? '')?.[1];
}

/** During a rolling update two versions run side by side, and the newer pod says which way it is going. */
function newestTag(pods: readonly KubePod[], isWanted: (pod: KubePod) => boolean): string | undefined {
  const newestFirst = pods
    .filter((pod) => isWanted(pod) && !pod.deleting)
    .sort((a, b) => compareText(b.createdAt ?? '', a.createdAt ?? '') || compareText(a.name, b.name));
  return newestFirst[0] && imageTag(newestFirst[0]);
}

const tagsOf = memoize((pods: readonly KubePod[]) => ({
  cni: newestTag(pods, isCniAgent),
  'kube-proxy': newestTag(pods, ({ name }) => POD_NAMES['kube-proxy'].test(name)),
  dns: newestTag(pods, ({ name }) => POD_NAMES.dns.test(name)),
}));

/** DNS serves every node from a few pods that move about, so its version is the cluster's. */
export function dnsVersion(view: ClusterView): string | undefined {
  return tagsOf(view.entries('pods') ?? []).dns;
}

/** What the node is known to run now. A component that is absent is unknown, not changed. */
export function versionsOf(view: ClusterView, node: NodeView, dns: string | undefined): Versions {
  const host = node.entries('host')?.[0];
  const { kubelet, kernel, os, runtime } = node.kube?.versions ?? { kernel: host?.kernel, os: host?.osImage };
  const found = { kubelet, kernel, os, runtime, ...tagsOf(view.podsOn(node.name) ?? []), dns };
  const versions: Versions = {};
  for (const component of COMPONENTS) if (found[component]) versions[component] = found[component];
  return versions;
}

const rememberSurveyName = notedWith<string>();

/** A short name for what each node runs. A reporter surveys its paths anew whenever its plan holds another. */
export function surveyNames(view: ClusterView): (node: NodeView) => string {
  const [dns, names, inputs] = [dnsVersion(view), new Map<string, string>(), [view.entries('pods')]];
  const nameOf = (node: NodeView): string => {
    const versions = Object.values(versionsOf(view, node, dns)).join();
    const name = names.get(versions) ?? shortHash(versions).slice(0, 8);
    names.set(versions, name);
    return name;
  };
  return (node) => rememberSurveyName(node, inputs, () => nameOf(node));
}
