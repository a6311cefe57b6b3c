// Faults whose only signs come from a kubelet and a container runtime.
import { ref } from '../cluster/kube-api.ts';
import { type Fault, inTurn, untilAgentRestarts } from '../faults/fault.ts';
import { nthAddress } from '../network/addresses.ts';
import type { Undo } from '../network/network.ts';
import type { RealCluster } from './cluster.ts';
import { PAUSE_IMAGE } from './images/build.ts';

export const NEW_POD = ref('v1', 'Pod', 'checkout', 'default');

/** `host-local` keeps a file here for each address that it has given out. */
const LEASES = '/var/lib/cni/networks/cbr0';

async function startPodOn({ kube }: RealCluster, nodeName: string): Promise<Undo> {
  await kube.apply({ ...NEW_POD, spec: { nodeName, containers: [{ name: 'main', image: PAUSE_IMAGE }] } });
  return () => kube.delete(NEW_POD);
}

export const cniProgramDeleted = (node: string): Fault<RealCluster> => ({
  story: `an upgrade of the CNI plugins on ${node} takes flannel's away, and then a pod is scheduled there`,
  rule: 'pod-sandbox-failing',
  nodes: [node],
  sparesTraffic: true,
  async inject(cluster) {
    return inTurn(await untilAgentRestarts(cluster, node, 'rm /opt/cni/bin/flannel'), await startPodOn(cluster, node));
  },
});

/** The finding's own step sends new pods elsewhere, and leaves this to a person. */
export function freeLeakedAddresses(cluster: RealCluster, node: string): Promise<unknown> {
  return cluster.node(node).host.sh(`grep -l leaked ${LEASES}/* | xargs rm -f`);
}

export const addressesLeaked = (node: string): Fault<RealCluster> => ({
  story: `leases of pods that are long gone fill the range of ${node}, and then a pod is scheduled there`,
  rule: 'ipam-exhausted',
  nodes: [node],
  sparesTraffic: true,
  async inject(cluster) {
    const prefix = nthAddress(cluster.node(node).podCidrs[0], 0).replace(/0$/, '');
    const leak = `for lease in ${LEASES}/${prefix}{2..254}; do [ -e $lease ] || echo leaked > $lease; done`;
    await cluster.node(node).host.sh(leak);
    return inTurn(() => freeLeakedAddresses(cluster, node), await startPodOn(cluster, node));
  },
});
