// flannel as its own manifest installs it.
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { scratchFolder } from '../../support/process.ts';
import { locate } from '../../support/requirements.ts';
import type { AnyCluster } from '../cluster/any-cluster.ts';
import { type KubeObject, ref } from '../cluster/kube-api.ts';
import { flannelConfigMap } from '../cni/flannel-settings.ts';
import { ADDON_IMAGES } from './images/build.ts';
import { accountWith, controller, NETWORK_ADMIN, NODE_NAME, ON_EVERY_HOST, withVolumes } from './objects.ts';

export const FLANNEL = { namespace: 'kube-flannel', name: 'kube-flannel-ds', selector: 'app=flannel' };

/** The path of a real flanneld, if one is installed, and otherwise that of the stand-in. */
export async function flanneldProgram(): Promise<string> {
  const real = locate('flanneld');
  if (real) return real;
  const outfile = join(scratchFolder('flanneld'), 'flanneld');
  const banner = { js: '#!/usr/bin/env node' };
  await build({
    entryPoints: [join(import.meta.dirname, 'flanneld.ts')],
    bundle: true,
    platform: 'node',
    banner,
    outfile,
  });
  chmodSync(outfile, 0o755);
  return outfile;
}

export function flannelObjects(cluster: AnyCluster, flanneld: string): KubeObject[] {
  const { namespace, name } = FLANNEL;
  const image = ADDON_IMAGES.flannel;
  const config = flannelConfigMap(cluster);
  const fromField = (variable: string, fieldPath: string): object => ({
    name: variable,
    valueFrom: { fieldRef: { fieldPath } },
  });
  const pod = {
    ...ON_EVERY_HOST,
    serviceAccountName: 'flannel',
    initContainers: [
      { name: 'install-cni-plugin', image, command: ['cp', '-f', '/flannel', '/opt/cni/bin/flannel'] },
      {
        name: 'install-cni',
        image,
        command: ['cp', '-f', '/etc/kube-flannel/cni-conf.json', '/etc/cni/net.d/10-flannel.conflist'],
      },
    ],
    containers: [
      {
        name: 'kube-flannel',
        image,
        command: ['/opt/bin/flanneld'],
        args: ['--ip-masq', '--kube-subnet-mgr', ...(cluster.spec.flannelArgs ?? [])],
        env: [NODE_NAME, fromField('POD_NAME', 'metadata.name'), fromField('POD_NAMESPACE', 'metadata.namespace')],
        securityContext: NETWORK_ADMIN,
      },
    ],
  };
  const volumes = {
    '/opt/bin/flanneld': { hostPath: { path: flanneld }, readOnly: true },
    '/flannel': { hostPath: { path: join(import.meta.dirname, 'flannel-plugin.sh') }, readOnly: true },
    '/opt/cni/bin': { hostPath: { path: '/opt/cni/bin' } },
    '/etc/cni/net.d': { hostPath: { path: '/etc/cni/net.d' } },
    '/run/flannel': { hostPath: { path: '/run/flannel', type: 'DirectoryOrCreate' } },
    '/etc/kube-flannel': { configMap: { name: config.metadata.name } },
  };
  const labels = { app: 'flannel', 'k8s-app': 'flannel', tier: 'node' };
  return [
    { ...ref('v1', 'Namespace', namespace) },
    ...accountWith(namespace, 'flannel', [
      { apiGroups: [''], resources: ['pods', 'nodes'], verbs: ['get', 'list', 'watch'] },
      { apiGroups: [''], resources: ['nodes/status'], verbs: ['patch'] },
    ]),
    config,
    controller('DaemonSet', namespace, name, labels, withVolumes(pod, volumes)),
  ];
}
