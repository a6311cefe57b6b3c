import { type ClusterView, distributionOf } from '../../view/index.ts';
import type { Installation } from '../types.ts';
import type { Workload } from './signs.ts';

/** How an agent was installed, where the CNI has no way of its own. RKE2 installs every CNI from its own charts. */
export function usualInstall(view: ClusterView, agent: Workload | undefined): Installation['install'] {
  if (distributionOf(view).name === 'rke2') return 'addon';
  if (!agent) return 'unknown';
  return agent.labels?.['app.kubernetes.io/managed-by'] === 'Helm' ? 'helm' : 'manifest';
}
