// Takes a packet through a node's firewalls, and records what they did.
import { listOf, type NodeView } from '../view/index.ts';
import { describeFirewallRule } from './describe.ts';
import { addressesOf, devicesHolding, preferredAddress } from './devices.ts';
import { type HookResult, runHook } from './firewall/hook.ts';
import type { Surroundings } from './firewall/rule.ts';
import { baseChains, ipsetNamed, type Layer, missingRulesets, nftSetNamed } from './firewall/ruleset.ts';
import type { Branch, Refusal } from './firewall/traversal.ts';
import type { Journey } from './journey.ts';
import { type NatSide, type Packet, socketAddress, tupleKey } from './packet.ts';
import { policiesBehind } from './policy-chains.ts';
import { routesBack } from './reverse-path.ts';
import { localRoute } from './route.ts';
import { noteBackend, refuseService } from './service.ts';
import type { Hook } from './types.ts';

export interface Passage extends Pick<Surroundings, 'inDevice' | 'outDevice' | 'bridge'> {
  hook: Hook;
  layer?: Layer;
  /** The next hop, beside which MASQUERADE picks an address. */
  gateway?: string;
  until?: number;
}

const RULESET_NAMES: Record<string, string> = {
  iptablesLegacy: 'iptables-legacy',
  ip6tablesLegacy: 'ip6tables-legacy',
};

function surroundings(node: NodeView, { inDevice, outDevice, bridge }: Passage): Surroundings {
  return {
    inDevice,
    outDevice,
    bridge,
    addressType: (address, device) => {
      const route = localRoute(node, address);
      const isOnDevice = !device || route?.device === device || devicesHolding(node, address).includes(device);
      return (isOnDevice && route?.type) || 'unicast';
    },
    routesBack: (packet, check) => routesBack(node, packet, inDevice, check),
    ipset: (name) => ipsetNamed(node, name),
    nftSet: (family, table, name) => nftSetNamed(node, family, table, name),
  };
}

function deviceAddress(node: NodeView, packet: Packet, passage: Passage, side: NatSide): string | undefined {
  if (side === 'source') return preferredAddress(node, passage.outDevice, packet.destination, passage.gateway);
  if (passage.hook === 'output') return packet.family === 4 ? '127.0.0.1' : '::1';
  return addressesOf(node, passage.inDevice ?? '', packet.family)[0]?.address;
}

function recordRefusal(journey: Journey, node: NodeView, { branch, action, rule }: Refusal, passage: Passage): void {
  const at = { node, stage: 'firewall', packet: branch.packet, entry: describeFirewallRule(rule) } as const;
  if (refuseService(journey, at, rule)) return;
  const [inDevice, outDevice] = [passage.inDevice || undefined, passage.outDevice || undefined];
  const decider = rule.rule === undefined ? 'The policy' : `Rule ${rule.position}`;
  const reached = rule.path.length > 1 ? `, reached by ${rule.path.join(' > ')}` : '';
  const policies = journey.ask(policiesBehind, node, rule, branch.packet.family);
  const origin = policies.length > 0 ? `. It enforces ${listOf(policies)}` : '';
  const text = `${decider} of chain ${rule.chain} in table ${rule.table} ${action}s it${reached}${origin}`;
  journey.drop(at, { reason: 'firewall', action, inDevice, outDevice, ...rule, ...(origin && { policies }) }, text);
}

function recordTranslation(
  journey: Journey,
  node: NodeView,
  before: Packet,
  { packet, translatedBy }: Branch,
  backends: string[],
): void {
  const entry = translatedBy && describeFirewallRule(translatedBy);
  const how = translatedBy ? 'NAT changes' : 'Connection tracking restores';
  if (before.source !== packet.source || before.sourcePort !== packet.sourcePort) {
    journey.pass(
      { node, stage: 'nat', packet, entry },
      `${how} the source to ${socketAddress(packet.source, packet.sourcePort)}`,
    );
  } else if (translatedBy && journey.wrappings.length === 0) {
    noteBackend(journey, { node, stage: 'service', packet, entry }, backends);
  } else {
    const destination = socketAddress(packet.destination, packet.destinationPort);
    journey.pass({ node, stage: 'nat', packet, entry }, `${how} the destination to ${destination}`);
  }
}

function record(
  journey: Journey,
  node: NodeView,
  before: Packet,
  passage: Passage,
  result: HookResult,
): Packet | undefined {
  const { outcome, doubt, backends } = result;
  if (doubt) {
    const at = { node, stage: 'firewall', packet: before, entry: describeFirewallRule(doubt) } as const;
    const lacksSets = doubt.rule?.includes('--match-set') && !node.has('ipsets');
    const text =
      doubt.rule === undefined
        ? `The outcome depends on the order of ${doubt.chain} and another chain of the same priority`
        : `The outcome depends on rule ${doubt.position} of chain ${doubt.chain}, which cannot be judged`;
    journey.unknown(at, text, lacksSets ? 'ipsets' : undefined);
  }
  if ('action' in outcome) {
    recordRefusal(journey, node, outcome, passage);
    return undefined;
  }
  const { packet, acceptedBy } = outcome;
  if (tupleKey(packet) !== tupleKey(before)) recordTranslation(journey, node, before, outcome, backends);
  if (acceptedBy && !doubt) {
    journey.pass(
      { node, stage: 'firewall', packet, entry: describeFirewallRule(acceptedBy) },
      `The ${passage.hook} hook accepts it`,
    );
  }
  return packet;
}

/** Gives the packet as it leaves the hook, unless it is dropped there. */
export function filter(journey: Journey, node: NodeView, packet: Packet, passage: Passage): Packet | undefined {
  const { hook, layer = 'ip', until } = passage;
  const missing = missingRulesets(node, packet.family);
  if (missing.length > 0) {
    const names = listOf(missing.map((fact) => RULESET_NAMES[fact] ?? fact));
    journey.unknown({ node, stage: 'firewall', packet }, `Its ${names} rules were not collected`, ...missing);
  }
  const chains = baseChains(node, layer, packet.family, hook);
  if (layer !== 'ip' && chains.length === 0) return packet;
  const connections = layer === 'ip' ? journey.connectionsOn(node) : undefined;
  const { to } = journey.flow;
  const result = runHook(packet, {
    hook,
    chains,
    connections,
    until,
    backend: to.kind === 'service' ? to.backend : undefined,
    around: surroundings(node, passage),
    deviceAddress: (side) => deviceAddress(node, packet, passage, side),
  });
  const passed = record(journey, node, packet, passage, result);
  if (passed && until === undefined && (hook === 'input' || hook === 'postrouting')) connections?.confirm(passed);
  return passed;
}

/** Several hooks in a row. */
export function filterThrough(
  journey: Journey,
  node: NodeView,
  packet: Packet,
  passages: Passage[],
): Packet | undefined {
  return passages.reduce<Packet | undefined>(
    (going, passage) => going && filter(journey, node, going, passage),
    packet,
  );
}
