// The `source` and `destination` of a Calico rule. Its selectors match pods, and also sets of addresses.
import type { KubePolicy } from '@podpath/snapshot/wire';
import {
  anyPort,
  both,
  type End,
  either,
  every,
  hasLabel,
  type Identity,
  inRanges,
  isSet,
  itemsOf,
  type Labels,
  labelsFrom,
  type Match,
  NO_SERVICES,
  namespaceLabelsOf,
  not,
  type PeerTest,
  type PortTest,
  portIs,
  type Spec,
  some,
  specOf,
  standsBehind,
  type Traffic,
  wordOf,
} from '../../../policy/index.ts';
import { calicoSelector, NAMESPACE_LABEL } from './selector.ts';

const NAME_LABEL = 'projectcalico.org/name';

/** A pod, or a set of addresses. */
interface Selectable {
  namespace: string | undefined;
  labels: Labels;
  namespaceLabels: Labels;
  serviceAccount?: string;
}

export interface Scope {
  namespace: string | undefined;
  related: readonly KubePolicy[];
}

function ownLabels({ namespace, labels, serviceAccount }: Selectable): Labels {
  return (key) => {
    if (key === NAMESPACE_LABEL) return namespace;
    if (key === 'projectcalico.org/serviceaccount') return serviceAccount;
    if (key === 'projectcalico.org/orchestrator') return serviceAccount && 'k8s';
    return labels(key);
  };
}

function labelsOfNamespace({ namespace, namespaceLabels }: Selectable): Labels {
  return (key) => (key === NAME_LABEL || key === NAMESPACE_LABEL ? namespace : namespaceLabels(key));
}

function labelsOfAccount({ serviceAccount }: Selectable): Labels {
  const doubt = { doubt: "it selects on a service account's labels, which podpath does not collect" };
  return (key) => (key === NAME_LABEL ? serviceAccount : serviceAccount && doubt);
}

/** What a policy's or a rule's selectors pick together. Without a namespace selector, that is the policy's own namespace. */
export function picker(fields: Spec, namespace: string | undefined): (candidate: Selectable | Identity) => Match {
  const [ofNamespace, ofAccount] = [wordOf(fields.namespaceSelector), wordOf(fields.serviceAccountSelector)];
  const selectsOwn = calicoSelector(wordOf(fields.selector));
  const selectsNamespace = calicoSelector(ofNamespace, hasLabel(NAMESPACE_LABEL));
  const selectsAccount = calicoSelector(ofAccount, hasLabel(NAME_LABEL));
  const names = itemsOf(fields.names).map(wordOf);
  return (candidate) => {
    if (names.length > 0 && !names.includes(candidate.serviceAccount ?? '')) return false;
    const isInScope = ofNamespace
      ? selectsNamespace(labelsOfNamespace(candidate))
      : namespace === undefined || namespace === candidate.namespace;
    if (isInScope === false) return false;
    return both(
      both(isInScope, selectsOwn(ownLabels(candidate))),
      !ofAccount || selectsAccount(labelsOfAccount(candidate)),
    );
  };
}

function selected(fields: Spec, namespace: string | undefined, related: readonly KubePolicy[]): PeerTest {
  const picks = picker(fields, namespace);
  const sets = related.filter(({ kind }) => kind.endsWith('NetworkSet'));
  const holds = (set: KubePolicy, end: End, traffic: Traffic): Match => {
    const namespaceLabels = set.namespace === undefined ? labelsFrom() : namespaceLabelsOf(traffic.view, set.namespace);
    const isPicked = picks({ namespace: set.namespace, labels: labelsFrom(set.labels), namespaceLabels });
    return isPicked && both(isPicked, inRanges(itemsOf(set.spec.nets))(end, traffic));
  };
  return (end, traffic) =>
    either(
      end.kind === 'pod' && picks(end.identity),
      some(sets, (set) => holds(set, end, traffic)),
    );
}

function behindService({ name, namespace }: Spec, scope: Scope, checksPort: boolean): PeerTest {
  return (end, traffic) => {
    const services = traffic.view.entries('services');
    if (!services) return NO_SERVICES;
    const service = services.find((one) => one.name === name && one.namespace === (namespace || scope.namespace));
    if (!service) return false;
    const ports = service.ports.filter(({ protocol }) => protocol === traffic.protocol);
    const onPort = !checksPort || some(ports, ({ targetPort, port }) => portIs(targetPort ?? port)(traffic));
    return both(standsBehind(service, end, traffic), onPort);
  };
}

/** Undefined if it matches every end. */
export function entityTest(entity: Spec, side: 'source' | 'destination', scope: Scope): PeerTest | undefined {
  const { nets, notNets, selector, notSelector, namespaceSelector, serviceAccounts, services } = entity;
  const { names, selector: serviceAccountSelector } = specOf(serviceAccounts);
  const tests: PeerTest[] = [];
  const lacking =
    (test: PeerTest): PeerTest =>
    (end, traffic) =>
      not(test(end, traffic));
  if (itemsOf(nets).length > 0) tests.push(inRanges(itemsOf(nets)));
  if (itemsOf(notNets).length > 0) tests.push(lacking(inRanges(itemsOf(notNets))));
  // In a namespaced policy, a `notSelector` alone also limits the rule to that namespace.
  const isNarrowed = selector || namespaceSelector || serviceAccountSelector || itemsOf(names).length > 0;
  if (isNarrowed || (notSelector && scope.namespace !== undefined)) {
    tests.push(
      selected({ selector, namespaceSelector, serviceAccountSelector, names }, scope.namespace, scope.related),
    );
  }
  if (notSelector) tests.push(lacking(selected({ selector: notSelector }, undefined, scope.related)));
  if (isSet(services)) tests.push(behindService(specOf(services), scope, side === 'destination'));
  return tests.length > 0 ? (end, traffic) => every(tests, (test) => test(end, traffic)) : undefined;
}

/** Each is a number, `first:last`, or a name. */
export function portsTest(ports: unknown): PortTest | undefined {
  const tests = itemsOf(ports).map((port) => {
    const [first, last] = wordOf(port).split(':');
    return portIs(first, last);
  });
  return tests.length > 0 ? anyPort(tests) : undefined;
}
