import type { FixStep } from '../../../finding.ts';
import { kubespraySetting } from '../../../fixes/index.ts';
import { distinct } from '../../../view/index.ts';
import { restartAgents } from '../../shared/agent-fixes.ts';
import type { PodOnNode } from '../../shared/traits.ts';
import { nodeNames } from '../../shared/usual-fixes.ts';
import type { Network } from '../../types.ts';
import { poolsWithoutNat } from '../resources.ts';
import { poolSettings } from './pools.ts';

export function masquerade(cni: Network, pods: readonly PodOnNode[]): FixStep[] {
  const pools = distinct(pods.flatMap((pod) => poolsWithoutNat(cni.view, pod)));
  if (pools.length === 0) return restartAgents(cni, nodeNames(pods), 'lasting');
  const text = {
    title: 'Turn on natOutgoing',
    disruption: 'Servers outside the cluster see node addresses in place of pod addresses.',
  };
  return [
    ...poolSettings(
      cni,
      text,
      pools.map((pool) => ({ pool, spec: { natOutgoing: true } })),
    ),
    ...kubespraySetting(cni.view, { nat_outgoing: true }),
  ];
}
