// Policy rules and routing tables, as `ip route get` reads them.
import {
  type Chunk,
  type CollectedFact,
  type IpFamily,
  isCollected,
  type NodeEntries,
  type PolicyRule,
  type Route,
} from '@podpath/snapshot/wire';
import { contains, familyOf, memoize, type NodeView, parseCidr } from '../view/index.ts';
import { devicesHolding, preferredAddress } from './devices.ts';
import { isProtocol, parseNumber, parseRange, portWithin } from './ranges.ts';
import { all, not, type Truth } from './truth.ts';
import type { Headers, RouteChoice } from './types.ts';

export interface RouteQuery extends Partial<Pick<Headers, 'protocol' | 'sourcePort' | 'destinationPort'>> {
  destination: string;
  source?: string;
  mark?: number;
  /** Absent for a packet that the node itself sends. */
  inDevice?: string;
}

export interface RouteDoubt {
  text: string;
  missing?: keyof NodeEntries;
}

type Answer =
  | { kind: 'route'; choice: RouteChoice }
  | { kind: 'rejected'; type: string; rule?: PolicyRule; route?: Route }
  | { kind: 'none' };

/** With a `doubt`, the answer is the likeliest, and the kernel's may differ. `unknown`: no routes were collected. */
export type RouteResult = (Answer & { doubt?: RouteDoubt }) | { kind: 'unknown'; doubt: RouteDoubt };

const DEFAULT_RULES: PolicyRule[] = [
  { priority: 0, action: 'lookup', table: 'local' },
  { priority: 32766, action: 'lookup', table: 'main' },
];
const TABLE_NAMES = new Map([
  ['253', 'default'],
  ['254', 'main'],
  ['255', 'local'],
]);
const REJECTING_TYPES = ['blackhole', 'unreachable', 'prohibit'];

const tableName = (table = 'main'): string => TABLE_NAMES.get(table) ?? table;
const tablesInChunk = memoize((chunk: Chunk<Route>) => [
  ...new Set(chunk.entries.map(({ table }) => tableName(table))),
]);
const tablesIn = memoize((fact: CollectedFact<Route>) => new Set(fact.chunks.flatMap(tablesInChunk)));
const inPriorityOrder = memoize((rules: readonly PolicyRule[]) => rules.toSorted((a, b) => a.priority - b.priority));

export function routesFact(family: IpFamily): 'routes' | 'routes6' {
  return family === 4 ? 'routes' : 'routes6';
}

/** The local table's entry for an address. A dump of the main table lacks it, so the node's addresses stand in. */
export function localRoute(node: NodeView, address: string): Route | undefined {
  const covering = node.routesTo(address) ?? [];
  const listed = covering.find((route) => tableName(route.table) === 'local');
  if (listed) return listed;
  const [device] = contains('127.0.0.0/8', address) || address === '::1' ? ['lo'] : devicesHolding(node, address);
  const isSaidToBeOwn = node.kube?.internalIps.includes(address) || covering.some(({ source }) => source === address);
  if (!device && (node.has('addresses') || !isSaidToBeOwn)) return undefined;
  return { type: 'local', destination: `${address}/${familyOf(address) === 4 ? 32 : 128}`, table: 'local', device };
}

export function isLocal(node: NodeView, address: string): boolean {
  return localRoute(node, address)?.type === 'local';
}

export function devicesOf(route: Route): (string | undefined)[] {
  return (route.nextHops ?? [route]).map(({ device }) => device);
}

function ruleMatches(rule: PolicyRule, query: RouteQuery): Truth {
  const source = query.source ?? (familyOf(query.destination) === 4 ? '0.0.0.0' : '::');
  const portMatches = (range: string | undefined, port: number | undefined): Truth =>
    range === undefined || (query.protocol !== undefined && portWithin(parseRange(range, parseNumber), port));
  const packet = query.protocol && { protocol: query.protocol, family: familyOf(source) };
  const selected = all(
    rule.from === undefined || contains(rule.from, source),
    rule.to === undefined || contains(rule.to, query.destination),
    rule.inDevice === undefined || rule.inDevice === (query.inDevice ?? 'lo'),
    // This selects sockets that are bound to a device, which neither pods' traffic nor a tunnel's has.
    rule.outDevice === undefined,
    rule.mark === undefined || (((query.mark ?? 0) ^ rule.mark) & (rule.markMask ?? -1)) === 0,
    rule.ipProtocol === undefined || (packet !== undefined && isProtocol(rule.ipProtocol, packet)),
    portMatches(rule.sourcePort, query.sourcePort),
    portMatches(rule.destinationPort, query.destinationPort),
    rule.unparsed === undefined || 'unknown',
  );
  return rule.not ? not(selected) : selected;
}

function routeIn(node: NodeView, table: string, covering: readonly Route[], query: RouteQuery): Route | undefined {
  if (table === 'local') return localRoute(node, query.destination);

  return covering.find((route) => tableName(route.table) === table);
}

/** What a matching rule answers; undefined if the search goes on. */
function answerOf(node: NodeView, rule: PolicyRule, covering: readonly Route[], query: RouteQuery): Answer | undefined {
  if (REJECTING_TYPES.includes(rule.action)) return { kind: 'rejected', type: rule.action, rule };
  const table = tableName(rule.table);
  const route = rule.action === 'lookup' ? routeIn(node, table, covering, query) : undefined;
  if (!route || route.type === 'throw') return undefined;
  const shown = DEFAULT_RULES.includes(rule) ? undefined : rule;
  const isSuppressed = (parseCidr(route.destination)?.length ?? 0) <= (rule.suppressPrefixLength ?? -1);
  const rejects = route.type !== undefined && REJECTING_TYPES.includes(route.type);

  if (rejects) return { kind: 'rejected', type: route.type ?? '', rule: shown, route };
  if (isSuppressed) return undefined;
  const { device, gateway } = route.nextHops?.[0] ?? route;
  return { kind: 'route', choice: { rule: shown, route, table, device, gateway } };
}

function doubtAbout(answer: Answer): RouteDoubt | undefined {
  const route = answer.kind === 'route' ? answer.choice.route : answer.kind === 'rejected' ? answer.route : undefined;
  if (route?.unparsed) return { text: `The route says "${route.unparsed}", which the walk does not follow` };
  if ((route?.nextHops?.length ?? 0) > 1) return { text: 'The route has several next hops, and the first is followed' };
  return undefined;
}

export function lookupRoute(node: NodeView, query: RouteQuery): RouteResult {
  const family = familyOf(query.destination);
  const fact = node.facts[routesFact(family)];
  const covering = node.routesTo(query.destination);
  if (!isCollected(fact) || !covering) {
    return { kind: 'unknown', doubt: { text: 'Its routes were not collected', missing: routesFact(family) } };
  }
  const rulesFact = family === 4 ? 'rules' : 'rules6';
  const rules = node.entries(rulesFact);
  const tables = tablesIn(fact);
  const isDumped = (table: string): boolean =>
    tables.has('local') || tables.has(table) || [...TABLE_NAMES.values()].includes(table);
  let doubt: RouteDoubt | undefined;
  if (!rules)
    doubt = { text: 'Its policy rules were not collected, so the default ones are assumed', missing: rulesFact };
  let skipTo = 0;
  for (const rule of inPriorityOrder(rules ?? DEFAULT_RULES)) {
    const matches = rule.priority >= skipTo && ruleMatches(rule, query);
    if (matches === false) continue;
    if (rule.action === 'lookup' && !isDumped(tableName(rule.table))) {
      doubt ??= { text: `Table ${rule.table} was not collected`, missing: routesFact(family) };
    }
    const answer = answerOf(node, rule, covering, query);
    const target = rule.goto && rules?.find(({ priority }) => priority === rule.goto)?.priority;
    if (matches !== true) {
      if (answer || target) doubt ??= { text: `Policy rule ${rule.priority} cannot be judged` };
    } else if (answer) return { ...answer, doubt: doubt ?? doubtAbout(answer) };
    else skipTo = target || skipTo;
  }
  return { kind: 'none', doubt };
}

/** The source address that the kernel gives a packet which has none yet. */
export function sourceFor(
  node: NodeView,
  { route, device, gateway }: RouteChoice,
  destination: string,
): string | undefined {
  return route.source ?? (route.type === 'local' ? destination : preferredAddress(node, device, destination, gateway));
}
