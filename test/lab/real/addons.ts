// kube-proxy and CoreDNS as kubeadm installs them, and an application that shows whether traffic flows.
import { stringify } from 'yaml';
import { program } from '../../support/requirements.ts';
import { configMap, ECHO_PORT, ECHO_SERVICE, KUBE_DNS_SERVICE } from '../cluster/addons.ts';
import type { AnyCluster } from '../cluster/any-cluster.ts';
import type { KubeObject } from '../cluster/kube-api.ts';
import { serviceObject } from '../cluster/services.ts';
import { ADDON_IMAGES } from './images/build.ts';
import { accountWith, controller, NETWORK_ADMIN, NODE_NAME, ON_EVERY_HOST, withVolumes } from './objects.ts';

const SYSTEM = 'kube-system';
const ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const READ = ['get', 'list', 'watch'];
const READ_ENDPOINTS = { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: READ };

export const ECHO_COMMAND = ['busybox', 'nc', '-ll', '-p', `${ECHO_PORT}`, '-e', 'echo', 'hello'];

/** The volume that brings one of this machine's static programs into a container. */
function programVolume(name: string): Parameters<typeof withVolumes>[1] {
  return { [`/usr/local/bin/${name}`]: { hostPath: { path: program(name) }, readOnly: true } };
}

export function kubeProxyObjects({ kube, ranges, spec }: AnyCluster): KubeObject[] {
  const folder = '/var/lib/kube-proxy';
  const settings = {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    clusterCIDR: ranges.pods.join(','),
    mode: spec.kubeProxy || 'iptables',
    clientConnection: { kubeconfig: `${folder}/kubeconfig.conf` },
    // With these at zero, kube-proxy changes no kernel setting, and so needs no privileged container.
    conntrack: { maxPerCore: 0, tcpEstablishedTimeout: '0s', tcpCloseWaitTimeout: '0s' },
    oomScoreAdj: 0,
  };
  const kubeconfig = {
    clusters: [{ name: 'default', cluster: { server: kube.url, 'certificate-authority': `${ACCOUNT}/ca.crt` } }],
    users: [{ name: 'default', user: { tokenFile: `${ACCOUNT}/token` } }],
    contexts: [{ name: 'default', context: { cluster: 'default', user: 'default' } }],
    'current-context': 'default',
  };
  const container = {
    name: 'kube-proxy',
    image: ADDON_IMAGES.kubeProxy,
    command: ['/usr/local/bin/kube-proxy', `--config=${folder}/config.conf`, '--hostname-override=$(NODE_NAME)'],
    env: [NODE_NAME],
    securityContext: NETWORK_ADMIN,
  };
  const pod = withVolumes(
    { ...ON_EVERY_HOST, serviceAccountName: 'kube-proxy', containers: [container] },
    { ...programVolume('kube-proxy'), [folder]: { configMap: { name: 'kube-proxy' } } },
  );
  return [
    ...accountWith(SYSTEM, 'kube-proxy', [
      { apiGroups: ['', 'networking.k8s.io'], resources: ['nodes', 'services', 'servicecidrs'], verbs: READ },
      { apiGroups: ['events.k8s.io'], resources: ['events'], verbs: ['create', 'patch'] },
      READ_ENDPOINTS,
    ]),
    configMap(SYSTEM, 'kube-proxy', { 'config.conf': stringify(settings), 'kubeconfig.conf': stringify(kubeconfig) }),
    controller('DaemonSet', SYSTEM, 'kube-proxy', { 'k8s-app': 'kube-proxy' }, pod),
  ];
}

const COREFILE = `.:53 {
    errors
    health {
        lameduck 5s
    }
    ready
    kubernetes cluster.local in-addr.arpa ip6.arpa {
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
        ttl 30
    }
    forward . /etc/resolv.conf
    cache 30
    loop
    reload
    loadbalance
}
`;

export function coreDnsObjects({ ranges }: AnyCluster): KubeObject[] {
  const labels = { 'k8s-app': 'kube-dns' };
  const container = {
    name: 'coredns',
    image: ADDON_IMAGES.coreDns,
    command: ['coredns'],
    args: ['-conf', '/etc/coredns/Corefile'],
    ports: KUBE_DNS_SERVICE.ports.map(({ name, protocol, port }) => ({ name, protocol, containerPort: port })),
    readinessProbe: { httpGet: { path: '/ready', port: 8181 }, periodSeconds: 2, timeoutSeconds: 10 },
  };
  const apart = { labelSelector: { matchLabels: labels }, topologyKey: 'kubernetes.io/hostname' };
  const pod = withVolumes(
    {
      serviceAccountName: 'coredns',
      dnsPolicy: 'Default',
      priorityClassName: 'system-cluster-critical',
      affinity: {
        podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: apart }] },
      },
      containers: [container],
    },
    { ...programVolume('coredns'), '/etc/coredns': { configMap: { name: 'coredns' } } },
  );
  const strategy = { rollingUpdate: { maxUnavailable: 1 } };
  return [
    ...accountWith(SYSTEM, 'coredns', [
      { apiGroups: [''], resources: ['endpoints', 'services', 'pods', 'namespaces'], verbs: READ },
      READ_ENDPOINTS,
    ]),
    configMap(SYSTEM, 'coredns', { Corefile: COREFILE }),
    controller('Deployment', SYSTEM, 'coredns', labels, pod, { replicas: 2, strategy }),
    serviceObject({ namespace: SYSTEM, labels }, KUBE_DNS_SERVICE, ranges),
  ];
}

export function echoObjects({ ranges }: AnyCluster): KubeObject[] {
  const labels = { app: 'echo' };
  const containers = [{ name: 'echo', image: ADDON_IMAGES.echo, command: ECHO_COMMAND }];
  return [
    controller('DaemonSet', 'default', 'echo', labels, { terminationGracePeriodSeconds: 1, containers }),
    serviceObject({ namespace: 'default', labels }, ECHO_SERVICE, ranges),
  ];
}
