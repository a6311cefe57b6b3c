import { ACCOUNTS_KEY, API_CERTIFICATE, KUBECONFIG, startControlPlane } from '../cluster/control-plane.ts';
import type { KubeApi } from '../cluster/kube-api.ts';
import { type ClusterSpec, rangesOf } from '../cluster/spec.ts';
import type { Network } from '../network/network.ts';
import { SCRATCH } from '../sandbox/namespace.ts';

/** etcd, the API server, the controller manager and the scheduler. They run on no node, as a managed control plane does. */
export async function startWholeControlPlane(network: Network, spec: ClusterSpec): Promise<KubeApi> {
  const { internet } = network;
  // For logs and `kubectl exec`, the API server calls a kubelet at its private address.
  for (const name of new Set(spec.nodes.map(({ lan }) => lan))) {
    const { cidr, uplinkAddress } = network.lan(name);
    await internet.ip(`route replace ${cidr} via ${uplinkAddress}`);
  }
  const api = await startControlPlane(network, spec, ['--kubelet-preferred-address-types=InternalIP']);
  const alone = [`--kubeconfig=${KUBECONFIG}`, '--leader-elect=false', '--secure-port=0'];
  await internet.start('kube-scheduler', ['kube-scheduler', ...alone]);
  await internet.start('kube-controller-manager', [
    'kube-controller-manager',
    ...alone,
    '--allocate-node-cidrs',
    `--cluster-cidr=${rangesOf(spec).pods.join()}`,
    `--root-ca-file=${API_CERTIFICATE}`,
    `--service-account-private-key-file=${ACCOUNTS_KEY}`,
    // By default it makes a folder under `/usr`, which is the machine's.
    `--flex-volume-plugin-dir=${SCRATCH}/volume-plugins`,
  ]);
  return api;
}
