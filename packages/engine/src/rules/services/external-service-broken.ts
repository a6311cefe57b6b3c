import type { KubeService } from '@podpath/snapshot/wire';
import type { Evidence, FixStep } from '../../finding.ts';
import { asAlternative, elsewhere, investigate, NO_DISRUPTION, sh, withKubectl } from '../../fixes/index.ts';
import { type ClusterView, distinct, listOf, type Probe, probeService } from '../../view/index.ts';
import { walksOf } from '../probe-walks.ts';
import type { Description, Rule, Some } from '../rule.ts';
import { caseOfProbes, failuresOf, podPathHolds, sentBy } from '../suspects.ts';
import { restartKubeProxy } from './restart-kube-proxy.ts';
import { unannouncedCases } from './unannounced-cases.ts';

const MOST_WALKED = 16;

function worksInside(view: ClusterView, probe: Probe): boolean {
  const { kind, from, to, address } = probe;
  const entry = kind === 'nodeport' ? (to ?? from) : from;
  const hostsMeet = kind === 'load-balancer' || view.probes.passes({ kind: 'host', from, to, address }) !== false;
  const servicesHold = sentBy(view.probes.failing, entry, ['service']).length === 0;
  return hostsMeet && servicesHold && podPathHolds(view, { ...probe, from: entry, to: undefined });
}

/** The probed service; in a capture of some other, the only one that could be meant. */
function exposedService(view: ClusterView, { kind, address = '' }: Probe): KubeService | undefined {
  const services = view.entries('services') ?? [];
  if (kind === 'load-balancer') return services.find(({ externalIps }) => externalIps?.includes(address));
  const [only, ...others] = services.filter(({ ports }) => ports.some(({ nodePort }) => nodePort));
  return probeService(view) ?? (others.length === 0 ? only : undefined);
}

/** Its tables send the node port to no backend. */
function lacksRule(view: ClusterView, probe: Probe): boolean {
  return walksOf(view, probe).some(({ outcome, service }) => outcome === 'delivered' && !service);
}

/** The end of a summary. Only probes that passed can say it. */
function whileServedInside(view: ClusterView, nodes: readonly string[]): string {
  const isShown = nodes.length > 0 && nodes.every((from) => view.probes.passes({ kind: 'service', from }));
  return isShown ? ', while services work inside the cluster.' : '.';
}

function describeNodePorts(view: ClusterView, probes: Some<Probe>): Description {
  const service = exposedService(view, probes[0]);
  const port = service?.ports.find(({ nodePort }) => nodePort)?.nodePort;
  const nodes = distinct(probes.map(({ to }) => to));
  const sample = nodes.slice(0, MOST_WALKED).flatMap((node) => probes.find(({ to }) => to === node) ?? []);
  const unserved = distinct(sample.filter((probe) => lacksRule(view, probe)).map(({ to }) => to));
  const what = port ? `node port ${port}` : 'the node port';
  const evidence: Evidence[] = [
    ...sample.map(({ from, to, address }) => ({
      node: to,
      text: `${from} cannot reach ${what} of ${to}${address ? ` at ${address}` : ''}.`,
    })),
    ...unserved.map((node) => ({
      node,
      text: `No collected rule on ${node} takes ${what} at that address.`,
    })),
    ...(service?.externalTrafficPolicy === 'Local'
      ? [{ text: 'The service has externalTrafficPolicy: Local, so only nodes with a backend answer.' }]
      : []),
  ];
  const open = `Open TCP ${port ?? '30000-32767'} in the security group or firewall in front of ${listOf(nodes) || 'the nodes'}, for the clients' addresses only`;
  const addresses =
    "If the address is not the node's primary one, add its range to kube-proxy's nodePortAddresses: in nftables mode it serves only the primary one";
  const [{ to, address }] = probes;
  const tryLocally = address && port ? [sh`nc -vz -w 3 ${address} ${port}`] : [];
  const fix: FixStep[] =
    unserved.length > 0
      ? [
          ...restartKubeProxy(view, unserved),
          ...asAlternative([elsewhere({ purpose: 'lasting', title: addresses, disruption: 'kube-proxy restarts.' })]),
        ]
      : [
          ...investigate(
            'Try the port from the node itself',
            distinct([to]),
            tryLocally,
            'It connects, so the loss is in front of the node.',
          ),
          elsewhere({
            purpose: 'now',
            title: open,
            disruption: 'The price: those addresses can then reach the service.',
          }),
        ];
  return {
    seenIn: { node: ['iptables', 'iptablesLegacy', 'nftables', 'ipvs'] },
    toConfirm: unserved.length === 0 && `With tcpdump on a named node, see whether connections to ${what} arrive.`,
    nodes,
    summary: `On ${listOf(nodes) || 'some nodes'}, ${what} does not answer${whileServedInside(view, nodes)}`,
    evidence:
      evidence.length > 0 ? evidence : [{ text: `It fails from ${listOf(distinct(probes.map(({ from }) => from)))}.` }],
    fix,
  };
}

function describeBalancer(view: ClusterView, probes: Some<Probe>): Description {
  const service = exposedService(view, probes[0]);
  const address = listOf(distinct(probes.map((probe) => probe.address)));
  const command = service
    ? sh`kubectl --namespace=${service.namespace} describe service/${service.name}`
    : 'kubectl get services --all-namespaces | grep LoadBalancer';
  const check =
    "Check the balancer's health checks and its security group. Under MetalLB or kube-vip, see that a node announces the address";
  const verify = 'It has an ingress address, endpoints and no warning.';
  return {
    toConfirm: 'Try the address from outside the cluster: some balancers do not answer their own backends.',
    nodes: [],
    summary: `The load balancer${address && ` at ${address}`} does not answer${whileServedInside(view, distinct(probes.map(({ from }) => from)))}`,
    evidence: [{ text: `It fails from ${listOf(distinct(probes.map(({ from }) => from)))}.` }],
    fix: [
      withKubectl({ purpose: 'investigate', title: "Read the service's events", disruption: NO_DISRUPTION, verify }, [
        command,
      ]),
      elsewhere({ purpose: 'investigate', title: check, disruption: NO_DISRUPTION }),
    ],
  };
}

export const externalServiceBroken: Rule = {
  id: 'external-service-broken',
  title: 'A node port or load balancer fails',
  group: 'services',
  firesWhen:
    "A node port or a load balancer does not answer, while the service works inside the cluster. Under MetalLB or kube-vip it also fires, with no failing probe, when no node can announce a load balancer's address or the service gets none.",
  lookAlikes: [
    'A node port that fails because the pod network or kube-proxy does.',
    'A load balancer without ready endpoints, of another class, or at the address of a node.',
    'Nodes that are excluded from load balancers, while one that is not can announce.',
  ],
  remedy: "Open the port in front of the nodes, mend kube-proxy's node port addresses, or check the balancer.",
  needs: {},
  uses: { cluster: ['services', 'nodes', 'pods', 'balancerResources'] },
  causedByUpgradeOf: ['kube-proxy', 'cni', 'kubelet', 'os'],
  check({ view, unexplained }) {
    const failing = (kind: Probe['kind']): Probe[] =>
      unexplained.filter((probe) => probe.kind === kind && worksInside(view, probe));
    const [nodePorts, balancers] = [failing('nodeport'), failing('load-balancer')];
    const unannounced = unannouncedCases(view, balancers);
    const explained = new Set(unannounced.flatMap(({ clues }) => failuresOf(clues)));
    const others = balancers.filter((probe) => !explained.has(probe));
    if (nodePorts.length === 0)
      return [...unannounced, ...caseOfProbes(others, (probes) => describeBalancer(view, probes))];
    // A balancer sends to the node ports, and fails with them.
    const ofNodePorts = caseOfProbes(nodePorts, (probes) => ({
      ...describeNodePorts(view, probes),
      alsoExplains: others,
    }));
    return [...unannounced, ...ofNodePorts];
  },
};
