import { type Enforcer, nobody, plainEnforcer } from '../../policy/index.ts';
import { type ClusterView, flagIn } from '../../view/index.ts';
import { isAgent } from '../shared/signs.ts';
import { kubeRouterSigns } from './signs.ts';

export function kubeRouterEnforcer(view: ClusterView): Enforcer {
  const workloads = [...(view.entries('daemonSets') ?? []), ...(view.entries('pods') ?? [])];
  const containers = workloads.find((one) => isAgent(kubeRouterSigns.agent, one))?.containers ?? [];
  const isOff = containers.some(({ args }) => flagIn(args, '--run-firewall') === 'false');
  return isOff ? nobody('kube-router runs with --run-firewall=false') : plainEnforcer('kube-router');
}
