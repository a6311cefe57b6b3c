// The cluster's address ranges, as Kubernetes itself was told them.

import type { Distribution } from '../view/distribution.ts';
import { type ClusterView, contains } from '../view/index.ts';
import { asRanges, configMap, flagIn, serverFlag, yamlValue } from '../view/settings.ts';

function kubeadmValue(view: ClusterView, key: string): string | undefined {
  return yamlValue(configMap(view, 'kubeadm-config')?.data.ClusterConfiguration, key);
}

function controlPlaneFlag(view: ClusterView, component: string, flag: string): string | undefined {
  const pod = view.entries('pods')?.find(({ name }) => name.startsWith(`${component}-`));
  return flagIn(pod?.containers?.[0]?.args, flag);
}

/** k3s and RKE2 have a default, which holds if a server's flags do not change it and addresses in use lie in it. */
function rancherRange(
  view: ClusterView,
  distribution: Distribution,
  flag: string,
  usual: string,
  inUse: string[] = [],
): string | undefined {
  if (distribution.name !== 'k3s' && distribution.name !== 'rke2') return undefined;
  const fits = inUse.length === 0 || inUse.some((address) => contains(usual, address));
  return serverFlag(view, flag) ?? (fits && serverFlag(view, 'server') !== undefined ? usual : undefined);
}

export function clusterRanges(view: ClusterView, distribution: Distribution): string[] {
  return asRanges(
    rancherRange(view, distribution, '--cluster-cidr', '10.42.0.0/16', view.entries('nodes')?.[0]?.podCidrs) ??
      kubeadmValue(view, 'podSubnet') ??
      controlPlaneFlag(view, 'kube-controller-manager', '--cluster-cidr') ??
      yamlValue(configMap(view, 'kube-proxy')?.data['config.conf'], 'clusterCIDR'),
  );
}

export function serviceRanges(view: ClusterView, distribution: Distribution): string[] {
  const listed = view.entries('info')?.[0]?.serviceCidrs;
  if (listed?.length) return asRanges(listed);
  return asRanges(
    rancherRange(view, distribution, '--service-cidr', '10.43.0.0/16', view.entries('services')?.[0]?.clusterIps) ??
      kubeadmValue(view, 'serviceSubnet') ??
      controlPlaneFlag(view, 'kube-apiserver', '--service-cluster-ip-range'),
  );
}
