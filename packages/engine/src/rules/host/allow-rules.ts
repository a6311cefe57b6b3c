// The rules that let dropped traffic through, in the syntax of whoever owns the firewall.
import type { IpFamily } from '@podpath/snapshot/wire';
import { cniOf, localAddresses } from '../../cni/index.ts';
import { type NodeCommands, sh } from '../../fixes/index.ts';
import { type ClusterView, contains, distinct, familyOf, memoize, networkOf } from '../../view/index.ts';
import { chainsOf, type FirewallDrop, tenantsOf } from './firewalls.ts';

export const OPENS_THE_FIREWALL =
  'No traffic stops. The price is an opening in the firewall: whatever matches these rules gets through.';

/** Beyond this many networks, a port is opened to any source. */
const MOST_SOURCES = 8;
const MOST_NODE_RANGES = 16;
const IPIP_PROTOCOL = '4';

/** Packets to accept. What is left out matches anything. */
interface Allowance {
  source?: string;
  destination?: string;
  protocol?: string;
  port?: number;
}

/** The pools; where none is known, what the nodes were given. */
const podRangesOf = memoize((view: ClusterView): string[] => {
  const { podRanges, attachments } = cniOf(view);
  const allocated = distinct(attachments.flatMap((attachment) => attachment.podRanges));
  return podRanges.length > 0 ? podRanges : allocated.slice(0, MOST_NODE_RANGES);
});

const endpointsOf = memoize((view: ClusterView) => distinct(cniOf(view).attachments.map(({ endpoint }) => endpoint)));

/** The node's own subnet where a peer is on it, else the peer's address. */
function sourcesOfPeers(view: ClusterView, { node: name, packet }: FirewallDrop): (string | undefined)[] {
  const node = view.node(name);
  const locals = node ? localAddresses(node) : [];
  const sources = new Set<string>();
  for (const address of [packet.source, ...endpointsOf(view)]) {
    if (familyOf(address) !== packet.family || address === packet.destination) continue;
    const subnet = locals.find((local) => local.subnet && contains(local.subnet, address))?.subnet;
    sources.add((subnet && networkOf(subnet)) ?? address);
    if (sources.size > MOST_SOURCES) return [undefined];
  }
  return [...sources].sort();
}

function allowancesFor(view: ClusterView, drop: FirewallDrop): Allowance[] {
  const { packet, hook } = drop;
  const ranges = podRangesOf(view).filter((range) => familyOf(range) === packet.family);
  const isPods = (address: string): boolean => ranges.some((range) => contains(range, address));
  const isPodTraffic = isPods(packet.source) || isPods(packet.destination);
  if (drop.tunnel || (!isPodTraffic && hook !== 'forward')) {
    const protocol = packet.protocol === 'ipip' ? IPIP_PROTOCOL : packet.protocol;
    const sources = hook === 'output' || hook === 'postrouting' ? [undefined] : sourcesOfPeers(view, drop);
    return sources.map((source) => ({ source, protocol, port: packet.destinationPort }));
  }
  // Under the AWS VPC CNI pods have no range of their own: they are in the node's subnet.
  const node = view.node(drop.node);
  const subnets = (node ? localAddresses(node) : []).flatMap(({ subnet }) => (subnet && networkOf(subnet)) ?? []);
  const own = subnets.filter((subnet) => contains(subnet, packet.source) || contains(subnet, packet.destination));
  const known = isPodTraffic ? ranges : distinct(own);
  return (known.length > 0 ? known : [packet.source]).flatMap((range) => [
    ...(hook === 'output' ? [] : [{ source: range }]),
    ...(hook === 'input' ? [] : [{ destination: range }]),
  ]);
}

function words(...pairs: [keyword: string[], value: string | number | undefined][]): string[] {
  return pairs.flatMap(([keyword, value]) => (value === undefined ? [] : [...keyword, String(value)]));
}

export function iptablesProgram(view: ClusterView, { node, backend, packet }: FirewallDrop): string {
  const program = packet.family === 4 ? 'iptables' : 'ip6tables';
  if (backend === 'iptables-legacy') return `${program}-legacy`;
  const legacy = tenantsOf(view.node(node), 'iptables-legacy', packet.family);
  const other = tenantsOf(view.node(node), 'iptables', packet.family);
  return legacy?.kubeProxy && !other?.kubeProxy ? `${program}-nft` : program;
}

/** A rule that does nothing but log, count or refuse, whatever the packet. */
const ONLY_REFUSES = /^(-m (limit|comment) .*)?-j (N?F?LOG|DROP|REJECT)\b|^(limit|log|counter|drop|reject)\b/;

/**
 * Where an accept rule goes: just before what drops, so that network policy, which comes earlier, still applies.
 * In a chain that several rules jump to, it would undo them all, so it goes before the jump in that chain's caller.
 */
function placeToAccept(view: ClusterView, drop: FirewallDrop): Pick<FirewallDrop, 'chain' | 'position'> {
  const { backend, path } = drop;
  const node = view.node(drop.node);
  const all = backend === 'nftables' ? node?.entries('nftables') : chainsOf(node, backend, drop.packet.family);
  const chains = (all ?? []).flatMap((chain) => (chain.table === drop.table && 'rules' in chain ? [chain] : []));
  const rulesOf = (name: string | undefined): string[] => chains.find((chain) => chain.name === name)?.rules ?? [];
  const jumpsTo = (name: string) => (rule: string) =>
    ['-j', '-g', 'jump', 'goto'].some((verb) => ` ${rule} `.includes(` ${verb} ${name} `));
  const isShared = (name: string): boolean =>
    chains.flatMap(({ rules }) => rules.filter(jumpsTo(name))).length > 1 ||
    rulesOf(name).every((rule) => ONLY_REFUSES.test(rule));
  const depth = path.findIndex((name, index) => index > 0 && isShared(name));
  const [caller, shared] = [path[depth - 1], path[depth]];
  if (caller === undefined || shared === undefined) return drop;
  // Of several jumps, one that matches any packet is the catch-all. Those before it refuse on purpose.
  const jumps = rulesOf(caller).flatMap((rule, index) => (jumpsTo(shared)(rule) ? [{ rule, index }] : []));
  const { protocol, destinationPort } = drop.packet;
  const jump =
    jumps.find(
      ({ rule }) =>
        destinationPort !== undefined &&
        rule.includes(`-p ${protocol} `) &&
        rule.includes(`--dport ${destinationPort} `),
    ) ??
    jumps.find(({ rule }) => /^-[jg] /.test(rule)) ??
    jumps[0];
  return { chain: caller, position: (jump?.index ?? 0) + 1 };
}

function inIptables(view: ClusterView, drop: FirewallDrop, allowance: Allowance): Omit<NodeCommands, 'node'> {
  const { source, destination, protocol, port } = allowance;
  const match = words([['-s'], source], [['-d'], destination], [['-p'], protocol], [['--dport'], port]);
  const program = `${iptablesProgram(view, drop)} ${sh`-t ${drop.table}`}`;
  const place = drop.position === undefined ? sh`-A ${drop.chain}` : sh`-I ${drop.chain} ${drop.position}`;
  return {
    commands: [`${program} ${place} ${sh`${match} -j ACCEPT`}`],
    undo: [`${program} ${sh`-D ${drop.chain} ${match} -j ACCEPT`}`],
  };
}

function inNftables(
  drop: FirewallDrop,
  { source, destination, protocol, port }: Allowance,
): Omit<NodeCommands, 'node'> {
  const ip = drop.packet.family === 4 ? 'ip' : 'ip6';
  const match = words(
    [[ip, 'saddr'], source],
    [[ip, 'daddr'], destination],
    [['meta', 'l4proto'], protocol],
    [['th', 'dport'], port],
  );
  const chain = [drop.family ?? 'inet', drop.table, drop.chain];
  const handles = sh`nft --handle list chain ${chain} | sed -n 's/.*comment "pod network" # handle //p'`;
  return {
    commands: [
      sh`nft ${drop.rule === undefined ? 'add' : 'insert'} rule ${chain} ${match} accept comment '"pod network"'`,
    ],
    undo: [`for handle in $(${handles}); do ${sh`nft delete rule ${chain}`} handle "$handle"; done`],
  };
}

function inUfw({ hook }: FirewallDrop, { source, destination, protocol, port }: Allowance): Omit<NodeCommands, 'node'> {
  const program = hook === 'forward' ? 'ufw route' : 'ufw';
  // ufw has no name for IPIP, so such a peer is allowed as a whole.
  const named = protocol === IPIP_PROTOCOL ? undefined : protocol;
  const match = words(
    [['proto'], named],
    [['from'], source ?? 'any'],
    [['to'], destination ?? 'any'],
    [['port'], port],
  );
  const rule = sh`${hook === 'output' ? ['allow', 'out'] : ['allow']} ${match}`;
  return { commands: [`${program} prepend ${rule}`], undo: [`${program} delete ${rule}`] };
}

function richRule(family: IpFamily, { source, protocol, port }: Allowance): string {
  const what = port === undefined ? `protocol value="${protocol}"` : `port port="${port}" protocol="${protocol}"`;
  return `rule family="ipv${family}"${source ? ` source address="${source}"` : ''} ${what} accept`;
}

/** A trusted source may be forwarded anywhere, which covers both directions of pod traffic. */
function inFirewalld(drop: FirewallDrop, allowance: Allowance): Omit<NodeCommands, 'node'> {
  const range = allowance.source ?? allowance.destination ?? '';
  const change = (verb: string): string =>
    allowance.protocol === undefined
      ? sh`firewall-cmd --zone=trusted --${verb}-source=${range}`
      : sh`firewall-cmd --${verb}-rich-rule=${richRule(drop.packet.family, allowance)}`;
  return { commands: [change('add')], undo: [change('remove')] };
}

/** `manager` is the program whose commands to use; without one, those of the backend. */
export function allowCommands(view: ClusterView, drop: FirewallDrop, manager?: 'ufw' | 'firewalld'): NodeCommands[] {
  const render = (dropped: FirewallDrop, allowance: Allowance): Omit<NodeCommands, 'node'> => {
    if (manager === 'ufw') return inUfw(dropped, allowance);
    if (manager === 'firewalld') return inFirewalld(dropped, allowance);
    const { chain, position } = placeToAccept(view, dropped);
    const placed = { ...dropped, chain, position };
    return dropped.backend === 'nftables' ? inNftables(placed, allowance) : inIptables(view, placed, allowance);
  };
  // Both managers refuse forwarded traffic by default, which would be the next drop once the tunnel is open.
  const [range] = podRangesOf(view).filter((candidate) => familyOf(candidate) === drop.packet.family);
  const inner: FirewallDrop[] =
    manager && drop.tunnel && range
      ? [{ ...drop, tunnel: undefined, hook: 'forward', packet: { ...drop.packet, source: range } }]
      : [];
  return [drop, ...inner].flatMap((dropped) =>
    allowancesFor(view, dropped).map((allowance) => ({ node: drop.node, ...render(dropped, allowance) })),
  );
}
