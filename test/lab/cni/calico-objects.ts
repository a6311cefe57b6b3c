// What Calico's manifest puts in the API.
import { configMap } from '../cluster/addons.ts';
import { type KubeObject, ref } from '../cluster/kube-api.ts';
import type { Container } from '../cluster/workload.ts';

const GROUP = 'crd.projectcalico.org';
const API_VERSION = `${GROUP}/v1`;

export const CONFLIST = {
  name: 'k8s-pod-network',
  cniVersion: '0.3.1',
  plugins: [{ type: 'calico', datastore_type: 'kubernetes', ipam: { type: 'calico-ipam' }, policy: { type: 'k8s' } }],
};

function definition(kind: string, plural: string): KubeObject {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    ...ref('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${GROUP}`),
    spec: {
      group: GROUP,
      scope: 'Cluster',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
}

export function ipPool(cidr: string, vxlan: boolean): KubeObject {
  return {
    ...ref(API_VERSION, 'IPPool', 'default-ipv4-ippool'),
    spec: { cidr, blockSize: 26, ipipMode: 'Never', vxlanMode: vxlan ? 'Always' : 'Never', natOutgoing: true },
  };
}

export function blockAffinity(node: string, cidr: string): KubeObject {
  return {
    ...ref(API_VERSION, 'BlockAffinity', `${node}-${cidr.replace(/\D/g, '-')}`),
    spec: { cidr, node, state: 'confirmed', deleted: 'false' },
  };
}

export function calicoConfigMap(vxlan: boolean): KubeObject {
  return configMap('kube-system', 'calico-config', { calico_backend: vxlan ? 'vxlan' : 'bird', veth_mtu: '0' });
}

export function calicoObjects(cidr: string, vxlan: boolean): KubeObject[] {
  return [
    definition('IPPool', 'ippools'),
    definition('BlockAffinity', 'blockaffinities'),
    definition('FelixConfiguration', 'felixconfigurations'),
    calicoConfigMap(vxlan),
    ipPool(cidr, vxlan),
    { ...ref(API_VERSION, 'FelixConfiguration', 'default'), spec: {} },
  ];
}

export function calicoContainer(vxlan: boolean): Container {
  const env = [{ name: 'CALICO_NETWORKING_BACKEND', value: vxlan ? 'vxlan' : 'bird' }];
  return { name: 'calico-node', image: 'quay.io/calico/node:v3.30.3', env };
}
