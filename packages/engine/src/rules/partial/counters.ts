// What a counter that grew says about lost packets, and what to do about it.
import type { GrownCounter } from '@podpath/snapshot/wire';
import type { Evidence, FixStep } from '../../finding.ts';
import { elsewhere, investigate, sh } from '../../fixes/index.ts';
import type { ClusterView, NodeView } from '../../view/index.ts';
import { sysctlFix } from '../host/sysctl-fix.ts';

export interface Reason {
  /** Completes "because …". */
  because: string;
  /** It also grows for harmless reasons, so it confirms nothing. */
  isVague?: true;
  fix(view: ClusterView, grown: readonly Grown[]): FixStep[];
}

export interface Grown extends GrownCounter {
  node: string;
  /** Absent for a counter that loss makes grow, such as that of TCP's retransmissions. */
  reason?: Reason;
}

/** A counter explains the loss only if it grew by at least this share of the probes that the node lost. */
const ENOUGH = 0.5;
const MOST_CITED = 6;

/** Sets each key to four times its value. The number given is the kernel's default, for a value that was not collected. */
function quadruple(topic: string, defaults: Record<string, number>): Reason['fix'] {
  return (view, grown) => {
    const changes = grown.flatMap(({ node }) =>
      Object.entries(defaults).map(([key, usual]) => {
        return { node, key, value: String(4 * (Number(view.node(node)?.sysctl(key)) || usual)) };
      }),
    );
    return sysctlFix(view, topic, changes);
  };
}

function look(title: string, commands: (device: string) => string[], verify: string): Reason['fix'] {
  return (_, grown) =>
    grown.slice(0, MOST_CITED).flatMap(({ node, device = '' }) => investigate(title, [node], commands(device), verify));
}

function replace(title: string, disruption: string): Reason['fix'] {
  return () => [elsewhere({ purpose: 'lasting', title, disruption, verify: 'The counter stops growing.' })];
}

/** Matched against `source name`. The first that fits counts. */
const REASONS: [RegExp, Reason][] = [
  [
    /^ethtool linklocal_allowance_exceeded$/,
    {
      because: "AWS limits each interface to 1,024 packets a second for the VPC's resolver, time and metadata",
      fix: replace('Spread the DNS pods over more nodes, or add a node-local DNS cache', 'DNS pods move.'),
    },
  ],
  [
    /^ethtool \w+_allowance_exceeded$/,
    {
      because: 'the instance is over one of the network allowances of its type',
      fix: replace('Move load off the node, or use an instance type with a higher allowance', 'Pods move.'),
    },
  ],
  // The loser of a race is counted under `drop` too, so this comes first.
  [
    /^conntrack insert_failed$/,
    {
      because: 'packets race for the same connection tracking entry, and the kernel drops the loser',
      fix: replace(
        "Add a node-local DNS cache, or set single-request-reopen in the pods' dnsConfig",
        'Pods that get a new dnsConfig restart.',
      ),
    },
  ],
  [
    /^conntrack (drop|early_drop)$/,
    {
      because: 'connection tracking drops packets, as it does when its table is full',
      fix: look(
        'See how full the table gets',
        () => ['conntrack -S', 'sysctl net.netfilter.nf_conntrack_count net.netfilter.nf_conntrack_max'],
        'If the count comes near the limit, raise conntrack.min in the settings of kube-proxy.',
      ),
    },
  ],
  [
    /^neighbour /,
    {
      because: 'the neighbour table overflows',
      fix: quadruple('neighbours', {
        'net.ipv4.neigh.default.gc_thresh2': 512,
        'net.ipv4.neigh.default.gc_thresh3': 1024,
      }),
    },
  ],
  [
    /^softnet /,
    {
      because: 'packets arrive faster than the kernel takes them from its backlog',
      fix: quadruple('backlog', { 'net.core.netdev_max_backlog': 1000 }),
    },
  ],
  [
    /^(link|ethtool) rx_\w*(err|crc)/,
    {
      because: 'the network card counts damaged frames, which points at a cable, a port or a transceiver',
      fix: look(
        "Read the card's errors and its link, and those of the switch port",
        (device) => [sh`ip -s -s link show ${device}`, sh`ethtool ${device}`],
        'CRC or frame errors call for another cable or port. Missed or FIFO errors call for larger rings (ethtool -G).',
      ),
    },
  ],
  [
    /^(link|ethtool) /,
    {
      because: 'its network device drops packets',
      isVague: true,
      fix: look(
        "Read the device's drops, rings and queues",
        (device) => [sh`ethtool -S ${device}`, sh`ethtool -g ${device}`, sh`tc -s qdisc show dev ${device}`],
        'Drops that grow between two runs name the ring or the queue that is too small.',
      ),
    },
  ],
  [
    /^udp /,
    {
      because: 'a UDP socket has no room for its datagrams',
      isVague: true,
      fix: look(
        'Find the socket that overflows',
        () => ['ss -uamp'],
        'The socket whose d (drops) grows needs more CPU or a larger buffer.',
      ),
    },
  ],
];

/** A tunnel or a bridge has no cable, so its errors count only as drops. */
function reasonFor(node: NodeView, { source, name: own, device = '' }: GrownCounter): Reason | undefined {
  const name = node.link(device)?.kind === undefined || source !== 'link' ? own : 'dropped';
  return REASONS.find(([pattern]) => pattern.test(`${source} ${name}`))?.[1];
}

/** The counters of these nodes that grew enough to matter, the most telling first. `lostAt` gives a node's lost probes. */
export function grownAt(view: ClusterView, nodes: readonly string[], lostAt: (node: string) => number): Grown[] {
  const rank = ({ reason }: Grown): number =>
    reason ? REASONS.findIndex(([, own]) => own === reason) : REASONS.length;
  return nodes
    .flatMap((name) => view.node(name) ?? [])
    .flatMap((node) =>
      (node.entries('counters') ?? [])
        .filter(({ grewBy }) => grewBy > 0 && grewBy >= lostAt(node.name) * ENOUGH)
        .map((counter) => ({ ...counter, node: node.name, reason: reasonFor(node, counter) })),
    )
    .sort((a, b) => rank(a) - rank(b));
}

/** Those that can drop or delay packets between pods. The limit on link-local packets cannot. */
export function betweenPods(grown: readonly Grown[]): Grown[] {
  return grown.filter(({ name }) => !name.startsWith('linklocal_'));
}

export interface Explanation {
  /** For the end of a summary's sentence: empty, or such as `, because …`. */
  why: string;
  isSure: boolean;
  evidence: Evidence[];
  fix: FixStep[];
}

export function explain(view: ClusterView, grown: readonly Grown[]): Explanation {
  const reason = grown[0]?.reason;
  const evidence = grown.slice(0, MOST_CITED).map(({ node, source, name, device, grewBy, seconds }) => ({
    node,
    text: `On ${node}, ${device ?? source}'s ${name} grew by ${grewBy} in ${Math.round(seconds)} s.`,
  }));
  if (!reason) return { why: '', isSure: false, evidence, fix: [] };
  const fix = reason.fix(
    view,
    grown.filter((counter) => counter.reason === reason),
  );
  return {
    why: `, ${reason.isVague ? 'perhaps ' : ''}because ${reason.because}`,
    isSure: !reason.isVague,
    evidence,
    fix,
  };
}
