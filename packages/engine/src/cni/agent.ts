// The CNI's agent: what it is called here, its version, and how it was installed.

import type { Container } from '@podpath/snapshot/wire';
import type { ClusterView } from '../view/cluster.ts';
import { distributionOf } from '../view/distribution.ts';
import { commonest } from '../view/lists.ts';
import { memoize } from '../view/memo.ts';
import type { Setup } from './definition.ts';
import { detectCni } from './detect.ts';
import { type AgentSigns, daemonSetOf, isAgent, type Workload } from './shared/signs.ts';
import { versionOf } from './shared/version.ts';
import type { CniAgent, Installation } from './types.ts';

function versionIn({ image }: AgentSigns, containers: readonly Container[] = []): string | undefined {
  // Canal's pod holds Calico's image too.
  const main = containers.find((container) => image.test(container.image ?? '')) ?? containers[0];
  return main && versionOf(main);
}

function namesOf(workload: Workload, usual: CniAgent): CniAgent {
  const label = ['k8s-app', 'app'].find((key) => workload.labels?.[key] !== undefined);
  const selector = label ? `${label}=${workload.labels?.[label]}` : usual.selector;
  return { namespace: workload.namespace, daemonSet: daemonSetOf(workload), selector };
}

export const installationOf = memoize((view: ClusterView): Installation & Pick<Setup, 'partner'> => {
  const cni = detectCni(view);
  const signs = cni.signs.agent;
  const workloads = [...(view.entries('daemonSets') ?? []), ...(view.entries('pods') ?? [])].filter(
    (workload) => isAgent(signs, workload) && !workload.name.includes('windows'),
  );
  const [first] = workloads;
  const { install, usualAgent, title = cni.title, partner } = cni.setup(view, first);
  const images = new Map(workloads.map(({ containers }) => [containers?.[0]?.image, containers]));
  return {
    view,
    distribution: distributionOf(view),
    title,
    install,
    partner,
    agent: first && usualAgent ? namesOf(first, usualAgent) : usualAgent,
    version: commonest([...images.values()].map((containers) => versionIn(signs, containers))),
    containers: first?.containers ?? [],
    agentPodsOn: (node) => view.podsOn(node)?.filter((pod) => isAgent(signs, pod)),
  };
});
