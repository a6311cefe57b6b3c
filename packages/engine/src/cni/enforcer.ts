// Who enforces policies. It is not always the CNI that makes the pod network.
import { type Enforcer, nobody, plainEnforcer } from '../policy/index.ts';
import { type ClusterView, distributionOf, memoize, serverFlag } from '../view/index.ts';
import { installationOf } from './agent.ts';
import { detectCni, runningAgents } from './detect.ts';
import { unmodelled } from './unmodelled/index.ts';

/** DaemonSets that do nothing but enforce policies, and whether each may also enforce the admin kinds. */
const CONTROLLERS = new Map<string, false | 'unknown'>([
  ['kube-network-policies', 'unknown'],
  ['azure-npm', false],
]);

function separateController(view: ClusterView): Enforcer | undefined {
  const found = view.entries('workloads')?.find(({ kind, name }) => kind === 'DaemonSet' && CONTROLLERS.has(name));
  return found && plainEnforcer(found.name, CONTROLLERS.get(found.name));
}

function embeddedInK3s(view: ClusterView): Enforcer | undefined {
  if (distributionOf(view).name !== 'k3s') return undefined;
  const isOff = (serverFlag(view, '--disable-network-policy') ?? 'false') !== 'false';
  return isOff ? nobody('k3s runs with --disable-network-policy') : plainEnforcer("k3s's network policy controller");
}

export const enforcerOf = memoize((view: ClusterView): Enforcer => {
  const cni = detectCni(view);
  const installation = installationOf(view);
  const own = cni.enforcer(view, installation);
  // Calico and Cilium are also installed for their policies alone, beside a CNI that enforces none or may not.
  const isConclusive = own.title !== undefined && cni !== unmodelled && !own.isUnsure;
  if (isConclusive) return own;
  const beside = runningAgents(view).filter((other) => other !== cni && other !== unmodelled);
  const embedded = embeddedInK3s(view);
  const others = [...beside.map((other) => other.enforcer(view, installation)), separateController(view), embedded];
  return others.find((other) => other?.title !== undefined) ?? (own.title === undefined && embedded ? embedded : own);
});
