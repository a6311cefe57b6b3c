import { flagIn, type NodeView } from '../../view/index.ts';
import { servicesBesideFelix } from '../calico/resources.ts';
import type { Traits } from '../shared/traits.ts';
import type { Installation, Mode } from '../types.ts';

function masqueradeOffOnWindows(installation: Installation, node: NodeView): string | undefined {
  const written = node.subnetEnv('FLANNEL_IPMASQ');
  if (written !== undefined)
    return written === 'false' ? `subnet.env on ${node.name} has FLANNEL_IPMASQ=false.` : undefined;
  // A pod that starts flanneld from a script shows no flags at all.
  const containers = installation.agentPodsOn(node.name)?.flatMap((pod) => pod.containers ?? []);
  const flanneld = containers?.find(({ args }) => flagIn(args, '--kube-subnet-mgr'));
  const isOff = flanneld && flagIn(flanneld.args, '--ip-masq') !== 'true' && flanneld.env?.FLANNELD_IP_MASQ !== 'true';
  return isOff ? `flanneld on ${node.name} is started without --ip-masq.` : undefined;
}

export function flannelTraits(installation: Installation, mode: Mode): Traits {
  return {
    isModelled: true,
    forwardsInBpf: false,
    bypassesHostStack: false,
    mayMasqueradeInBpf: false,
    services: servicesBesideFelix(installation.view, 'kube-proxy'),
    podAddresses: 'pod-cidr',
    poolSetting: "flannel's Network",
    peerMacs: 'tunnelled',
    writesEntriesOnce: mode === 'vxlan',
    tunnelHoldsAddress: true,
    resetsTunnelMtu: false,
    mtuOnRoutes: false,
    readyMeansPeered: false,
    podRules: undefined,
    oddRoutes: undefined,
    windows: {
      service: 'flanneld',
      vxlan: { leastVni: 4096, port: 4789 },
      masqueradeOff: (node) => masqueradeOffOnWindows(installation, node),
    },
    runsAgentOn: () => true,
    masqueradeOff: ({ node }) =>
      node.subnetEnv('FLANNEL_IPMASQ') === 'false' ? 'flanneld runs without --ip-masq' : undefined,
  };
}
