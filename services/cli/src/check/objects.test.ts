import { expect, it } from 'vitest';
import { podObjects } from './objects.ts';

const FLANNEL = { 'flannel.alpha.coreos.com/backend-type': 'vxlan' };

it.each([
  ['v1.31.4+k3s1', FLANNEL, '/var/lib/rancher/k3s/agent/etc/cni/net.d'],
  ['v1.31.4+k3s1', {}, '/etc/cni/net.d'],
  ['v1.31.4', FLANNEL, '/etc/cni/net.d'],
])('mounts only the CNI folder that kubelet %s with %o uses', (kubelet, annotations, folder) => {
  const settings = { image: 'reporter', apiUrl: '', apiEndpoints: [], isOpenShift: false };
  const [{ object }] = podObjects('check', { name: 'a', annotations, versions: { kubelet } }, settings);
  const paths = object.spec.volumes.map(({ hostPath }) => hostPath.path);

  expect(paths.filter((path) => path.includes('cni'))).toEqual([folder]);
});
