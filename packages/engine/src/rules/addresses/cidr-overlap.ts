import { cniOf, deviceHolding, knownDevice } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, onNodes, sh } from '../../fixes/index.ts';
import {
  type ClusterView,
  contains,
  distinct,
  dnsNodes,
  familyOf,
  groupBy,
  hurtsTraffic,
  isRoutable,
  maskTo,
  memoize,
  memoizeByNode,
  memoizeLast,
  type NodeView,
  type Probe,
  parseCidr,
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

const rememberFinder = memoizeLast<CoverFinder>();
const rememberCovered = memoizeByNode<(Omit<Vital, 'node'> & { cover: Cover })[]>();

/** The same function for as long as the ranges are the same. */
function coverFinder(view: ClusterView): CoverFinder {
  const { attachments, serviceRanges } = cniOf(view);
  const inputs: string[] = [...serviceRanges];
  for (const { node, podRanges } of attachments) inputs.push(node.name, ...podRanges);
  return rememberFinder(view.entries('nodes'), inputs, () =>
    finderAmong([
      ...attachments.flatMap(({ node, podRanges }) => podRanges.map((range) => ({ range, owner: node.name }))),
      ...serviceRanges.map((range) => ({ range })),
    ]),
  );
}

/** Finds the allocated range that holds an address, in one step for each prefix length in use. */
function finderAmong(covers: readonly Cover[]): CoverFinder {
  const byLength = [...groupBy(covers, ({ range }) => parseCidr(range)?.length ?? 0)].map(([length, same]) => ({
    length,
    byStart: new Map(same.map((cover) => [parseCidr(cover.range)?.value, cover])),
  }));
  return (address) => {
    const ip = parseCidr(address);
    const candidates = byLength.map(({ length, byStart }) =>
      ip && length <= ip.length ? byStart.get(maskTo(ip, length)) : undefined,
    );
    return candidates.find((cover) => cover && contains(cover.range, address));
  };
}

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

function coveredVitalsOf(view: ClusterView, node: NodeView, coverOf: CoverFinder): ReturnType<typeof rememberCovered> {
  const forwarded = dnsServers(view).has(node.name) ? (upstreamsOf(view)?.addresses ?? []) : [];
  return rememberCovered(node, [coverOf, cniOf(view).families.join(), forwarded.join()], () =>
    vitalsOf(view, node, forwarded).flatMap(({ role, address }) => {
      const cover = coverOf(address);
      return cover && isRoutable(address) ? [{ role, address, cover }] : [];
    }),
  );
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
    const coverOf = coverFinder(view);
    const overlaps = view.nodes.flatMap((node) =>
      coveredVitalsOf(view, node, coverOf).flatMap(({ cover, ...found }) => {
        const vital = { ...found, node };
        return isMeantToBeInside(view, vital, cover) ? [] : [overlapOf(view, vital, cover, unclaimed)];
      }),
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
