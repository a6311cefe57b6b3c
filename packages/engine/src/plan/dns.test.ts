import { chunkFacts } from '@podpath/snapshot/wire';
import { expect, it } from 'vitest';
import { ClusterView, dnsPortAt, dnsService } from '../view/index.ts';
import { planFor } from './plan.ts';
import { buildRoster } from './roster.ts';

const portsAt = (port) => [
  { name: 'metrics', protocol: 'udp', port: 9153 },
  { name: 'dns-tcp', protocol: 'tcp', port: 1053 },
  { name: 'dns', protocol: 'udp', port },
];

/** Each server is `[namespace/name, cluster IP, its pods' port]`, and has one pod at 10.244.0.N, counted from 1. */
function viewOf(servers, nameserver?) {
  const objects = servers.map(([path, clusterIp, port], index) => {
    const [namespace, name] = path.split('/');
    const endpoints = [{ address: `10.244.0.${index + 1}`, ready: true, node: 'a' }];
    return {
      service: { namespace, name, type: 'ClusterIP', clusterIps: [clusterIp], ports: portsAt(53) },
      slice: { namespace, name: `${name}-x`, service: name, ports: portsAt(port), endpoints },
    };
  });
  const cluster = {
    services: objects.map(({ service }) => service),
    endpointSlices: objects.map(({ slice }) => slice),
  };
  const node = nameserver ? { podResolver: [{ nameservers: [nameserver], search: [] }] } : {};
  return new ClusterView({
    at: 0,
    settled: false,
    cluster: { facts: chunkFacts(cluster), lastSeenAt: 0 },
    nodes: new Map([['a', { facts: chunkFacts(node), lastSeenAt: 0 }]]),
  });
}

const planOf = (view) => planFor(buildRoster(view), 'a', 0);

it('plans DNS pods on port 53 in the list that every reporter knows', () => {
  const plan = planOf(viewOf([['kube-system/kube-dns', '10.96.0.10', 53]]));
  expect(plan.dnsEndpoints).toEqual([{ address: '10.244.0.1', node: 'a' }]);
  expect(plan.dnsEndpointsOnOtherPorts).toBeUndefined();
});

it.each([
  ['openshift-dns/dns-default', 5353],
  ['kube-system/kube-dns', 8053],
])('keeps the pods of %s on port %i from reporters that can only ask port 53', (path, port) => {
  const view = viewOf([[path, '10.96.0.10', port]]);
  expect(planOf(view)).toMatchObject({
    dnsEndpoints: [],
    dnsEndpointsOnOtherPorts: [{ address: '10.244.0.1', node: 'a', port }],
  });
  expect(dnsPortAt(view, '10.244.0.1')).toBe(port);
});

it('takes the Service that pods ask, whatever its name and namespace', () => {
  const servers = [
    ['kube-system/kube-dns', '10.96.0.10', 53],
    ['platform/resolver', '10.96.0.53', 53],
  ];
  expect(dnsService(viewOf(servers, '10.96.0.53')).name).toBe('resolver');
  expect(dnsService(viewOf(servers, '169.254.20.10')).name).toBe('kube-dns');
});

it("does not take an application's own CoreDNS for the cluster's", () => {
  expect(dnsService(viewOf([['shop/coredns', '10.96.7.7', 53]], '10.96.0.10'))).toBeUndefined();
});
