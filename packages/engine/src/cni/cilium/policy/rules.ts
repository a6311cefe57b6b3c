// CiliumNetworkPolicy and CiliumClusterwideNetworkPolicy. They have no order: any deny rule beats any allow rule, also
// one of a NetworkPolicy. So each object is read as several policies, which the orders below put in their places.
import type { KubePolicy } from '@podpath/snapshot/wire';
import {
  type Action,
  anyPort,
  both,
  DEFAULT_TIER,
  type Direction,
  type Doubt,
  every,
  isPodWhere,
  isSet,
  itemsOf,
  labelSelector,
  NETWORK_POLICY_ORDER,
  NOBODY,
  not,
  opaque,
  type Policy,
  type PolicyRule,
  type PortTest,
  portIs,
  refOf,
  type Spec,
  type Stance,
  shape,
  specOf,
  wordOf,
} from '../../../policy/index.ts';
import { endpoints, nodeLabels, PEER_FIELD_NAMES, peersOf, podLabels, type Scope } from './peers.ts';

const PREFIX = { ingress: 'from', egress: 'to' } as const;
const ECHO_REQUEST = { 4: ['8', 'Echo', 'EchoRequest'], 6: ['128', 'EchoRequest'] };

const flawInSpec = shape(`
  endpointSelector{} nodeSelector{} ingress[] ingressDeny[] egress[] egressDeny[] enableDefaultDeny{}
  labels[] description log{}`);
const ruleShape = (prefix: string): ReturnType<typeof shape> =>
  shape(`${[...PEER_FIELD_NAMES, 'Requires'].map((name) => `${prefix}${name}[]`).join(' ')}
    toPorts[] icmps[] authentication{}`);
const flawInRule = { ingress: ruleShape('from'), egress: ruleShape('to') };
const flawInPortRule = shape('ports[] rules{} serverNames[] terminatingTLS{} originatingTLS{} listener{}');
const flawInPort = shape('port endPort protocol');

/** Why an allowed port may still refuse: a proxy looks at each request. Rules that admit every request do not count. */
function inspectionIn(portRule: unknown): Doubt | undefined {
  const { rules, serverNames, listener } = specOf(portRule);
  const admitsAll = (request: unknown): boolean =>
    Object.keys(specOf(request)).length === 0 || specOf(request).matchPattern === '*';
  const [protocol] =
    Object.entries(specOf(rules)).find(
      ([, requests]) => itemsOf(requests).length > 0 && !itemsOf(requests).some(admitsAll),
    ) ?? [];
  if (protocol)
    return { doubt: `it admits only some ${protocol.toUpperCase()} requests, and podpath judges connections` };
  if (itemsOf(serverNames).length > 0) return { doubt: 'it admits only some TLS server names' };
  return isSet(listener) ? { doubt: 'it hands the traffic to an Envoy listener' } : undefined;
}

function portTest(entry: unknown): PortTest {
  const flaw = flawInPort(entry);
  if (flaw) return () => flaw;
  const { port, endPort, protocol } = specOf(entry);
  const wanted = wordOf(protocol).toLowerCase() || 'any';
  const isAnyPort = ['', '0'].includes(wordOf(port)) && !endPort;
  const fits = portIs(isAnyPort ? undefined : port, endPort);
  return (traffic) => (wanted === 'any' || wanted === traffic.protocol) && fits(traffic);
}

function portRuleTest(portRule: unknown): PortTest {
  const test = anyPort(itemsOf(specOf(portRule).ports).map(portTest));
  const doubt = flawInPortRule(portRule) ?? inspectionIn(portRule);
  return doubt ? (traffic) => both(test(traffic), doubt) : test;
}

function icmpTest(field: unknown): PortTest {
  const { family: written, type } = specOf(field);
  const wanted = written === 'IPv6' ? 6 : 4;
  return ({ protocol, family }) =>
    protocol === 'icmp' && family === wanted && ECHO_REQUEST[wanted].includes(wordOf(type));
}

function ruleOf(rule: unknown, path: string, action: Action, direction: Direction, scope: Scope): PolicyRule {
  const { toPorts, icmps, authentication } = specOf(rule);
  const icmpFields = itemsOf(icmps).flatMap((one) => itemsOf(specOf(one).fields));
  const ports = [...itemsOf(toPorts).map(portRuleTest), ...icmpFields.map(icmpTest)];
  const port = ports.length > 0 ? anyPort(ports) : undefined;
  const flaw = flawInRule[direction](rule);
  if (flaw) return { path, action, port, peer: () => flaw };
  // Unlike a NetworkPolicy's, a rule that is empty matches nothing.
  const named = peersOf(rule, PREFIX[direction], scope) ?? (port ? undefined : NOBODY);
  const peer = itemsOf(specOf(rule)[`${PREFIX[direction]}Entities`]).includes('all') ? undefined : named;
  if (specOf(authentication).mode === undefined || specOf(authentication).mode === 'disabled')
    return { path, action, peer, port };
  const doubt = 'it requires mutual authentication, which podpath cannot check';
  return { path, action, peer, port: (traffic) => both(port?.(traffic) ?? true, { doubt }) };
}

/** `fromRequires` and `toRequires` narrow the `fromEndpoints` and `toEndpoints` of every other policy. */
function requirementsIn(rule: unknown, path: string, direction: Direction, scope: Scope): PolicyRule[] {
  const field = `${PREFIX[direction]}Requires`;
  const tests = itemsOf(specOf(rule)[field]).map((selector) => endpoints(selector, scope));
  const doubt = `its ${field} is not met, which cancels some rules of other policies`;
  const peer: PolicyRule['peer'] = (end, traffic) =>
    end.kind === 'pod' && both(not(every(tests, (test) => test(end, traffic))), { doubt });
  return tests.length > 0 ? [{ path, action: 'deny', peer }] : [];
}

/** The deny rules, the allow rules, and the requests that a proxy refuses unless another rule admits the whole port. */
function stancesOn(direction: Direction, spec: Spec, prefix: string, scope: Scope): (Stance | undefined)[] {
  const listed = (field: string): [unknown, string][] =>
    itemsOf(spec[field]).map((rule, index) => [rule, `${prefix}${field}[${index}]`]);
  const [allowing, denying] = [listed(direction), listed(`${direction}Deny`)];
  if (allowing.length + denying.length === 0) return [];
  const denies = [
    ...denying.map(([rule, path]) => ruleOf(rule, path, 'deny', direction, scope)),
    ...allowing.flatMap(([rule, path]) => requirementsIn(rule, path, direction, scope)),
  ];
  const allows = allowing.map(([rule, path]) => ruleOf(rule, path, 'allow', direction, scope));
  const isolates = specOf(spec.enableDefaultDeny)[direction] !== false;
  const inspects = (index: number): boolean => itemsOf(specOf(allowing[index]?.[0]).toPorts).some(inspectionIn);
  const refusals = allows
    .filter((_, index) => inspects(index))
    .map((rule): PolicyRule => ({ ...rule, action: 'deny' }));
  return [
    denies.length > 0 ? { isolates: false, rules: denies } : undefined,
    { isolates, rules: allows },
    refusals.length > 0 && !isolates ? { isolates: false, rules: refusals } : undefined,
  ];
}

function subjectsOf({ endpointSelector, nodeSelector }: Spec, scope: Scope): Policy['selects'] {
  const selects = labelSelector(endpointSelector ?? nodeSelector);
  if (isSet(endpointSelector)) return isPodWhere((identity) => selects(podLabels(identity, scope)));
  if (!isSet(nodeSelector)) return ({ kind }) => kind === 'pod' && { doubt: 'it has no endpointSelector' };
  return (end) => scope.hasHostFirewall && end.kind === 'node' && selects(nodeLabels(end.labels));
}

function readSpec(source: KubePolicy, spec: Spec, prefix: string, scope: Scope): Policy[] {
  const selects = subjectsOf(spec, scope);
  const flaw = flawInSpec(spec);
  if (flaw) return [opaque(source, flaw, selects, DEFAULT_TIER)];
  const [ingress, egress] = [stancesOn('ingress', spec, prefix, scope), stancesOn('egress', spec, prefix, scope)];
  const common = { ref: refOf(source), namespace: source.namespace, tier: DEFAULT_TIER, selects };
  return [-1, 0, 1]
    .map((offset, index) => ({
      ...common,
      order: NETWORK_POLICY_ORDER + offset,
      ingress: ingress[index],
      egress: egress[index],
    }))
    .filter((policy) => policy.ingress ?? policy.egress);
}

export function readCiliumPolicy(source: KubePolicy, scope: Scope): Policy[] {
  const { specs, ...own } = source.spec;
  return [
    ...(Object.keys(own).length > 0 ? readSpec(source, own, '', scope) : []),
    ...itemsOf(specs).flatMap((spec, index) => readSpec(source, specOf(spec), `specs[${index}].`, scope)),
  ];
}
