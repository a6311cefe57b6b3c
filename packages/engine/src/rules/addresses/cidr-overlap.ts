import { byLayout, cniOf, deviceHolding, knownDevice } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, onNodes, sh } from '../../fixes/index.ts';
import {
  type ClusterView,
  distinct,
  dnsNodes,
  familyOf,
  hurtsTraffic,
  isRoutable,
  memoize,
  type NodeView,
  notedWith,
  type Probe,
  rangeFinder,
  serviceAt,
} from '../../view/index.ts';
import type { Rule, Some, Suspect } from '../rule.ts';
import { upstreamsOf } from '../services/corefile.ts';
import { caseOf, sentBy, touching, whereOf } from '../suspects.ts';

type Role = 'address' | 'gateway' | 'resolver';

/** An address outside the pod network that a node cannot do without. */
interface Vital {
  node: NodeView;
  role: Role;
  address: string;
}

interface Cover {
  range: string;
  /** The node that was given the range. Absent for the service range. */
  owner?: string;
}

type Overlap = Suspect & Omit<Vital, 'node'> & Cover;

type CoverFinder = (address: string) => Cover | undefined;

const rememberCovered = notedWith<(Omit<Vital, 'node'> & { cover: Cover })[]>();

/** The same function for as long as the ranges are the same. */
const coverFinder = byLayout(
  ({ attachments, serviceRanges }): CoverFinder =>
    rangeFinder<Cover>([
      ...attachments.flatMap(({ node, podRanges }) => podRanges.map((range) => ({ range, owner: node.name }))),
      ...serviceRanges.map((range) => ({ range })),
    ]),
);

const dnsServers = memoize((view: ClusterView) => new Set(dnsNodes(view)));
const addressesOfPods = memoize((view: ClusterView) => new Set(view.entries('pods')?.flatMap(({ ips }) => ips)));

function vitalsOf(view: ClusterView, node: NodeView, forwarded: readonly string[]): Vital[] {
  const as = (role: Role, addresses: readonly (string | undefined)[] = []): Vital[] =>
    distinct(addresses).map((address) => ({ node, role, address }));
  const routes = cniOf(view).families.flatMap((family) => node.defaultRoutes(family) ?? []);
  return [
    ...as('address', node.kube?.internalIps),
    ...as(
      'gateway',
      routes.filter(({ table }) => !table).map(({ gateway }) => gateway),
    ),
    ...as('resolver', [...(node.entries('resolver')?.[0]?.nameservers ?? []), ...forwarded]),
  ];
}

function coveredVitalsIn(view: ClusterView): (Vital & { cover: Cover })[] {
  const [coverOf, servers] = [coverFinder(cniOf(view)), dnsServers(view)];
  const upstreams = upstreamsOf(view)?.addresses ?? [];
  const inputs = { ofServer: [coverOf, upstreams.join()], ofOther: [coverOf] };
  const covered: (Vital & { cover: Cover })[] = [];
  for (const node of view.nodes) {
    const isServer = servers.has(node.name);
    const own = rememberCovered(node, isServer ? inputs.ofServer : inputs.ofOther, () =>
      vitalsOf(view, node, isServer ? upstreams : []).flatMap(({ role, address }) => {
        const cover = coverOf(address);
        return cover && isRoutable(address) ? [{ role, address, cover }] : [];
      }),
    );
    for (const found of own) covered.push({ ...found, node });
  }
  return covered;
}

/** A host may use the cluster's own DNS, and a kubelet may have picked the address of a CNI's device. */
function isMeantToBeInside(view: ClusterView, { node, role, address }: Vital, { owner }: Cover): boolean {
  if (role === 'gateway') return false;
  if (role === 'address') {
    return knownDevice(deviceHolding(node, address)) !== undefined;
  }
  return owner ? addressesOfPods(view).has(address) : !view.whole('services') || serviceAt(view, address) !== undefined;
}

const upstreamFailures = memoize((failing: readonly Probe[]) => failing.filter(({ kind }) => kind === 'dns-upstream'));

function harmOf(
  view: ClusterView,
  { node, role, address }: Vital,
  { owner }: Cover,
  failing: readonly Probe[],
): Probe[] {
  if (role === 'resolver')
    return dnsServers(view).has(node.name) ? upstreamFailures(failing) : sentBy(failing, node.name, ['dns-upstream']);
  const own = touching(failing, node.name).filter(({ family }) => family === familyOf(address));
  if (owner) return [...own, ...touching(failing, owner)];
  // The service range takes only the addresses that services have, unless kube-proxy refuses the rest.
  return serviceAt(view, address) || own.some(({ kind }) => kind === 'host') ? own : [];
}

function overlapOf(view: ClusterView, vital: Vital, cover: Cover, failing: readonly Probe[]): Overlap {
  const { node, role, address } = vital;
  const range = cover.owner ? `${cover.range}, the pod range of ${cover.owner}` : `the service range ${cover.range}`;
  const harm = harmOf(view, vital, cover, failing);
  const text = `The ${role} of ${node.name}, ${address}, lies in ${range}.`;
  return { ...cover, node: node.name, role, address, text, explains: harm.some(hurtsTraffic) ? harm : [] };
}

function whereRangeIsSet(view: ClusterView, { owner }: Overlap): string {
  const { fixes, distribution } = cniOf(view);
  const isRancher = distribution.name === 'k3s' || distribution.name === 'rke2';
  if (!owner) return isRancher ? '--service-cidr' : "the API server's --service-cluster-ip-range";
  return fixes.whereRangeIsSet();
}

function fixFor(view: ClusterView, overlaps: Some<Overlap>): FixStep[] {
  const work = overlaps.flatMap(({ node, role, address, owner }) => {
    const uplink = view
      .node(node)
      ?.defaultRoutes(familyOf(address))
      ?.find(({ table }) => !table);
    if (role !== 'resolver' || !owner || !uplink?.gateway || !uplink.device) return [];
    const route = sh`${address} via ${uplink.gateway} dev ${uplink.device}`;
    // The CNI leaves traffic for the pod range untranslated, and the resolver has no route back to a pod.
    const masquerade = (verb: string): string =>
      sh`${familyOf(address) === 4 ? 'iptables' : 'ip6tables'} -t nat ${verb} POSTROUTING -d ${address} -j MASQUERADE`;
    const commands = [`ip route add ${route}`, masquerade('-I')];
    return [{ node, commands, undo: [`ip route del ${route}`, masquerade('-D')] }];
  });
  const title = `Move the cluster to a range that nothing else on your networks uses: ${whereRangeIsSet(view, overlaps[0])}`;
  const cni = cniOf(view);
  const inBpf = cni.traits.forwardsInBpf
    ? `. ${cni.title} routes pods' packets in BPF, so also point CoreDNS at a resolver outside the range`
    : '';
  return [
    ...onNodes(
      {
        purpose: 'now',
        title: `Route the resolver's address to the gateway again${inBpf}`,
        disruption: 'A pod that gets this address is out of reach.',
      },
      work,
    ),
    elsewhere({ purpose: 'lasting', title, disruption: 'Every pod or service in the old range has to be recreated.' }),
  ];
}

export const cidrOverlap: Rule = {
  id: 'cidr-overlap',
  title: 'A cluster range covers an address that the nodes need',
  group: 'addresses',
  firesWhen:
    "A node's allocated pod range, or the service range, covers a node, a gateway or a resolver, and the traffic that needs it fails.",
  lookAlikes: [
    'A wide pool whose allocated ranges cover nothing in use.',
    "A host whose resolver is the cluster's own DNS.",
    'The AWS VPC CNI, whose pods share the subnets of the nodes.',
  ],
  remedy: 'Move the pod or service range. For a resolver, a host route bridges the time until then.',
  needs: {},
  uses: { node: ['routes', 'resolver'], cluster: ['nodes'] },
  causedByUpgradeOf: ['cni'],
  check({ view, unclaimed }) {
    const overlaps = coveredVitalsIn(view).flatMap(({ cover, ...vital }) =>
      isMeantToBeInside(view, vital, cover) ? [] : [overlapOf(view, vital, cover, unclaimed)],
    );
    return caseOf(overlaps, (found) => {
      const [{ range, role, address, owner }] = found;
      const sharing = found.filter((other) => other.address === address);
      return {
        seenIn: { node: ['routes', 'addresses', 'resolver'], cluster: ['nodes'] },
        summary: `The ${owner ? 'pod' : 'service'} range ${range} covers ${address}, the ${role} of ${whereOf(sharing)}, so traffic for it goes into the cluster's network.`,
        fix: fixFor(view, found),
      };
    });
  },
};
