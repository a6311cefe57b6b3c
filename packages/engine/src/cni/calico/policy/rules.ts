// NetworkPolicy and GlobalNetworkPolicy of projectcalico.org.
import type { KubePolicy } from '@podpath/snapshot/wire';
import {
  type Action,
  ADMIN_TIER,
  BASELINE_TIER,
  both,
  DEFAULT_TIER,
  type Direction,
  every,
  isPodWhere,
  isSet,
  itemsOf,
  type Match,
  not,
  opaque,
  type Policy,
  type PolicyRule,
  type PortTest,
  refOf,
  type Spec,
  type Stance,
  shape,
  specOf,
  type Tier,
  type Traffic,
  unreadable,
  wordOf,
} from '../../../policy/index.ts';
import { entityTest, picker, portsTest, type Scope } from './entities.ts';

const ACTIONS = new Map<unknown, Action>([
  ['Allow', 'allow'],
  ['Deny', 'deny'],
  ['Pass', 'pass'],
]);

/** Calico keeps the admin kinds in these tiers, and lets its own policies join them. Neither denies by default. */
const BUILT_IN_TIERS = new Map([
  ['adminnetworkpolicy', ADMIN_TIER],
  ['kube-admin', ADMIN_TIER],
  ['baselineadminnetworkpolicy', BASELINE_TIER],
  ['kube-baseline', BASELINE_TIER],
]);

const PROTOCOL_NUMBERS = { tcp: '6', udp: '17', sctp: '132' };
const ICMP = { 4: { names: ['icmp', '1'], echo: 8 }, 6: { names: ['icmpv6', '58'], echo: 128 } };

const flawInSpec = shape(`
  tier order selector namespaceSelector serviceAccountSelector types[] ingress[] egress[]
  doNotTrack preDNAT applyOnForward performanceHints[]`);
const flawInRule = shape(
  'action ipVersion protocol notProtocol icmp{} notICMP{} source{} destination{} http{} metadata{}',
);
const flawInEntity = shape(`
  nets[] notNets[] selector notSelector namespaceSelector ports[] notPorts[] serviceAccounts{} services{}`);

function isProtocol(written: unknown, { protocol, family }: Traffic): boolean {
  const names = protocol === 'icmp' ? ICMP[family].names : [protocol, PROTOCOL_NUMBERS[protocol]];
  return names.includes(wordOf(written).toLowerCase());
}

function isEchoRequest(icmp: unknown, { protocol, family }: Traffic): boolean {
  const { type, code } = specOf(icmp);
  return protocol === 'icmp' && (!isSet(type) || Number(type) === ICMP[family].echo) && !code;
}

/** All that a rule asks of the traffic besides who its ends are. */
function packetTest(rule: Spec): PortTest {
  const { ipVersion, protocol, notProtocol, icmp, notICMP, http } = rule;
  const [source, destination] = [specOf(rule.source), specOf(rule.destination)];
  const [ports, notPorts] = [portsTest(destination.ports), portsTest(destination.notPorts)];
  const hasSourcePorts = itemsOf(source.ports).length + itemsOf(source.notPorts).length > 0;
  const doubts: Match[] = [
    !hasSourcePorts || { doubt: 'it matches on the source port, which the sender picks' },
    !isSet(http) || { doubt: 'it admits only some HTTP requests, and podpath judges connections' },
  ];
  const certainty = every(doubts, (doubt) => doubt);
  return (traffic) =>
    (!isSet(ipVersion) || Number(ipVersion) === traffic.family) &&
    (!isSet(protocol) || isProtocol(protocol, traffic)) &&
    !(isSet(notProtocol) && isProtocol(notProtocol, traffic)) &&
    (!isSet(icmp) || isEchoRequest(icmp, traffic)) &&
    !(isSet(notICMP) && isEchoRequest(notICMP, traffic)) &&
    both(both(ports?.(traffic) ?? true, not(notPorts?.(traffic) ?? false)), certainty);
}

function rulesOf(written: unknown, path: string, scope: Scope): PolicyRule[] {
  const rule = specOf(written);
  if (rule.action === 'Log') return [];
  const action = ACTIONS.get(rule.action);
  if (!action) {
    const doubt = unreadable(`the action ${wordOf(rule.action)}`);
    return [...ACTIONS.values()].map((any) => ({ path, action: any, peer: () => doubt }));
  }
  const isBare = Object.entries(rule).every(
    ([key, value]) => key === 'action' || (JSON.stringify(value) === '{}' && ['source', 'destination'].includes(key)),
  );
  if (isBare) return [{ path, action }];
  const port = packetTest(rule);
  const flaw = flawInRule(rule) ?? flawInEntity(rule.source) ?? flawInEntity(rule.destination);
  if (flaw) return [{ path, action, port, peer: () => flaw }];
  // A rule may ask about both ends, whatever its direction.
  const source = entityTest(specOf(rule.source), 'source', scope);
  const destination = entityTest(specOf(rule.destination), 'destination', scope);
  const peer: PolicyRule['peer'] = (_peer, traffic) =>
    both(source?.(traffic.from, traffic) ?? true, destination?.(traffic.to, traffic) ?? true);
  return [{ path, action, port, peer }];
}

/** Without an order, a tier or a policy comes last. */
function orderOf({ order }: Spec): number {
  return isSet(order) && Number.isFinite(Number(order)) ? Number(order) : Number.POSITIVE_INFINITY;
}

/** Undefined for a tier that was not collected. */
function tierNamed(name: string, related: readonly KubePolicy[]): { tier: Tier; denies: boolean } | undefined {
  const builtIn = BUILT_IN_TIERS.get(name);
  if (builtIn) return { tier: builtIn, denies: false };
  const spec = related.find((object) => object.kind === 'Tier' && object.name === name)?.spec;
  const denies = spec?.defaultAction !== 'Pass';
  if (name === DEFAULT_TIER.name) return { tier: DEFAULT_TIER, denies };
  return spec && { tier: { name, order: orderOf(spec) }, denies };
}

export function readCalicoPolicy(source: KubePolicy, related: readonly KubePolicy[]): Policy[] {
  const { spec, namespace } = source;
  // These are for host endpoints alone.
  if (spec.doNotTrack === true || spec.preDNAT === true) return [];
  const selects = isPodWhere(picker(spec, namespace));
  const tierName = wordOf(spec.tier) || DEFAULT_TIER.name;
  const place = tierNamed(tierName, related);
  const flaw = flawInSpec(spec);
  if (flaw || !place)
    return [opaque(source, flaw ?? { doubt: `its Tier ${tierName} was not collected` }, selects, place?.tier)];

  const declared = itemsOf(spec.types).map((type) => wordOf(type).toLowerCase());
  const hasRules = (direction: Direction): boolean => itemsOf(spec[direction]).length > 0;
  const covers = (direction: Direction): boolean =>
    declared.length > 0
      ? declared.includes(direction)
      : hasRules(direction) || (direction === 'ingress' && !hasRules('egress'));
  const stanceOn = (direction: Direction): Stance | undefined => {
    const read = (rule: unknown, index: number): PolicyRule[] =>
      rulesOf(rule, `${direction}[${index}]`, { namespace, related });
    return covers(direction) ? { isolates: place.denies, rules: itemsOf(spec[direction]).flatMap(read) } : undefined;
  };
  const [ingress, egress] = [stanceOn('ingress'), stanceOn('egress')];
  return [{ ref: refOf(source), namespace, tier: place.tier, order: orderOf(spec), selects, ingress, egress }];
}
