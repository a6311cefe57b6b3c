import type { FixStep } from '../../../finding.ts';
import { investigate, MOST_STEPS, NO_DISRUPTION, sh, withKubectl } from '../../../fixes/index.ts';
import type { Network } from '../../types.ts';

const SESSIONS_ESTABLISHED = 'Each peer shows as Established.';

export function listBgpSessions(cni: Network, nodes: readonly string[]): FixStep[] {
  const title = "List BIRD's sessions";
  const [pod] = nodes.flatMap((node) => cni.agentPodsOn(node) ?? []);
  if (!pod) return investigate(title, nodes.slice(0, MOST_STEPS), ['calicoctl node status'], SESSIONS_ESTABLISHED);
  return [
    withKubectl({ purpose: 'investigate', title, disruption: NO_DISRUPTION, verify: SESSIONS_ESTABLISHED }, [
      sh`kubectl --namespace=${pod.namespace} exec pod/${pod.name} -- birdcl show protocols`,
    ]),
  ];
}
