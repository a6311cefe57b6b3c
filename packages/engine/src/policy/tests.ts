// The tests that dialects share: label selectors, address ranges and ports.
import type { KubeService } from '@podpath/snapshot/wire';
import { contains, familyOf, isPublic, overlaps, parseCidr } from '../view/index.ts';
import { both, type Doubt, every, type Match, not, some } from './match.ts';
import type { End, Identity, Labels, PeerTest, PortTest, Traffic } from './model.ts';
import { isSet, itemsOf, shape, specOf, unreadable, wordOf } from './spec.ts';

export type LabelTest = (labels: Labels) => Match;

export function labelsFrom(labels: Readonly<Record<string, string>> = {}): Labels {
  return (key) => (Object.hasOwn(labels, key) ? labels[key] : undefined);
}

export function hasLabel(key: string): LabelTest {
  return (labels) => {
    const value = labels(key);
    return typeof value === 'object' ? (value.exists ?? value) : value !== undefined;
  };
}

/** False where the label is absent. */
export function labelIs(key: string, fits: (value: string) => boolean): LabelTest {
  return (labels) => {
    const value = labels(key);
    return typeof value === 'object' ? value : value !== undefined && fits(value);
  };
}

export function negated(test: LabelTest): LabelTest {
  return (labels) => not(test(labels));
}

const flawInSelector = shape('matchLabels{} matchExpressions[]');
const flawInExpression = shape('key operator values[]');

function requirement(expression: unknown): LabelTest {
  const { key, operator, values } = specOf(expression);
  const flaw = flawInExpression(expression);
  if (flaw) return () => flaw;
  const listed = new Set(itemsOf(values).map(wordOf));
  const isListed = labelIs(wordOf(key), (value) => listed.has(value));
  if (operator === 'In') return isListed;
  if (operator === 'NotIn') return negated(isListed);
  if (operator === 'Exists') return hasLabel(wordOf(key));
  if (operator === 'DoesNotExist') return negated(hasLabel(wordOf(key)));
  return () => unreadable(`the operator ${wordOf(operator).slice(0, 60)}`);
}

/** Kubernetes' `matchLabels` and `matchExpressions`. An empty one matches everything. */
export function labelSelector(selector: unknown): LabelTest {
  const flaw = flawInSelector(selector);
  if (flaw) return () => flaw;
  const { matchLabels, matchExpressions } = specOf(selector);
  const equalities = Object.entries(specOf(matchLabels)).map(([key, value]) => ({
    key,
    operator: 'In',
    values: [value],
  }));
  const tests = [...equalities, ...itemsOf(matchExpressions)].map(requirement);
  return (labels) => every(tests, (test) => test(labels));
}

export function isPodWhere(test: (identity: Identity) => Match): (end: End) => Match {
  return (end) => end.kind === 'pod' && test(end.identity);
}

/** Pods that match both selectors. */
export function podsSelected(namespaceSelector: unknown, podSelector: unknown): (end: End) => Match {
  const [ofNamespace, ofPod] = [labelSelector(namespaceSelector), labelSelector(podSelector)];
  return isPodWhere(({ namespaceLabels, labels }) => both(ofNamespace(namespaceLabels), ofPod(labels)));
}

function liesIn(range: string, end: End, { family }: Traffic): Match {
  const cidr = parseCidr(range);
  if (!cidr) return unreadable(`the range ${range.slice(0, 60)}`);
  if (cidr.family !== family) return false;
  if (cidr.length === 0) return true;
  const places = end.addresses.filter((address) => familyOf(address) === family);
  if (places.length === 0) {
    const isFarAway = end.kind === 'pod' && family === 4 && cidr.length >= 8 && isPublic(range);
    return !isFarAway && { doubt: `the address of ${end.name} is not known` };
  }
  if (places.every((place) => contains(range, place))) return true;
  const doubt = `only some of the addresses that ${end.name} may have lie in ${range}`;
  return places.some((place) => overlaps(range, place)) && { doubt };
}

export function inRanges(ranges: readonly unknown[], except: readonly unknown[] = []): PeerTest {
  const [wanted, unwanted] = [ranges.map(wordOf), except.map(wordOf)];
  return (peer, traffic) => {
    const holds = (range: string): Match => liesIn(range, peer, traffic);
    return both(some(wanted, holds), not(some(unwanted, holds)));
  };
}

/** Whether an end stands behind a service: by its selector, or else by its endpoints. */
export function standsBehind(service: KubeService, end: End, traffic: Traffic): Match {
  if (!service.selector || end.kind !== 'pod') {
    const endpoints = traffic.view.endpointsOf(service);
    if (!endpoints) return { doubt: 'the endpoints of services were not collected' };
    const isElsewhere = end.kind === 'pod' && end.identity.namespace !== service.namespace;
    const holdsOne = some(endpoints, ({ address }) => liesIn(address, end, traffic));
    // That a pod of another namespace could get one of these addresses is no reason for doubt.
    return isElsewhere ? holdsOne === true : holdsOne;
  }
  return (
    end.identity.namespace === service.namespace &&
    labelSelector({ matchLabels: service.selector })(end.identity.labels)
  );
}

export const NO_SERVICES: Doubt = { doubt: 'services were not collected' };

export const NOBODY: PeerTest = () => false;

/** A domain name may resolve to any address outside the cluster. */
export const namedByDomain: PeerTest = (peer) =>
  peer.kind === 'outside' && { doubt: 'it names domains, and podpath does not know what they resolve to' };

/** A number, a range up to `last`, or the name of a port of the receiver. Without `first`, every port. */
export function portIs(first: unknown, last?: unknown): PortTest {
  if (!isSet(first)) return () => true;
  const word = wordOf(first);
  if (/^\d+$/.test(word)) {
    const [low, high] = [Number(word), Number(wordOf(last)) || Number(word)];
    return ({ port }) => port !== undefined && port >= low && port <= high;
  }
  return ({ to, protocol, port }) => {
    if (to.kind === 'unseen') return { doubt: `the ports of ${to.name} were not collected` };
    const ports = to.kind === 'pod' ? to.identity.ports : [];
    return ports.some((own) => own.name === word && own.protocol === protocol && own.port === port);
  };
}

/** Kubernetes' own kinds mean TCP where they name no protocol. */
export function onProtocol(protocol: unknown, test: PortTest): PortTest {
  const wanted = wordOf(protocol).toLowerCase() || 'tcp';
  return (traffic) => traffic.protocol === wanted && test(traffic);
}

export function anyPort(tests: readonly PortTest[]): PortTest {
  return (traffic) => some(tests, (test) => test(traffic));
}

export function anyPeer(tests: readonly PeerTest[]): PeerTest {
  return (peer, traffic) => some(tests, (test) => test(peer, traffic));
}
