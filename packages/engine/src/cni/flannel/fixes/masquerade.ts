import type { FixStep } from '../../../finding.ts';
import { onServers, rancherSetting } from '../../../fixes/index.ts';
import { agentEnvSetting, restartAgents } from '../../shared/agent-fixes.ts';
import type { PodOnNode } from '../../shared/traits.ts';
import { keepInChart, nodeNames } from '../../shared/usual-fixes.ts';
import type { Network } from '../../types.ts';

export function masquerade(cni: Network, pods: readonly PodOnNode[]): FixStep[] {
  const { view, install, distribution } = cni;
  const nodes = nodeNames(pods);
  if (install === 'embedded') {
    if (pods.every(({ family }) => family === 6))
      return rancherSetting(view, { title: 'Turn on --flannel-ipv6-masq' }, 'flannel-ipv6-masq', onServers(view, true));
    const title = `Have ${distribution.name} write flannel's --ip-masq rules again, with its own iptables`;
    const values = nodes.map((node) => ({ node, value: true }));
    return rancherSetting(view, { title }, 'prefer-bundled-bin', values);
  }
  const isOn = pods.every(({ node }) => node.subnetEnv('FLANNEL_IPMASQ') === 'true');
  if (isOn) return restartAgents(cni, nodes, 'lasting');
  return [
    ...agentEnvSetting(cni, { title: 'Run flanneld with --ip-masq' }, { FLANNELD_IP_MASQ: true }),
    ...keepInChart(cni, '--ip-masq (flannel.args)'),
  ];
}
