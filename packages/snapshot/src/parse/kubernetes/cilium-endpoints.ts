import type { KubeWorkload } from '../../wire/index.ts';
import { objectOf, objectsOf, textsOf } from '../json.ts';
import { splitAt } from '../lines.ts';
import { metadataOf } from './metadata.ts';
import { trimWorkloadOfPod } from './policy-workloads.ts';

/** Cilium adds these to an identity itself. The pod does not carry them. */
const ADDED_BY_CILIUM = /^io\.(?:cilium\.k8s\.|kubernetes\.pod\.namespace$)/;

/** A CiliumEndpoint has its pod's name and the labels that policies see. It does not say who owns the pod. */
export function trimWorkloadOfEndpoint(endpoint: unknown): KubeWorkload | undefined {
  const status = objectOf(objectOf(endpoint).status);
  const pairs = textsOf(objectOf(status.identity).labels)
    .filter((label) => label.startsWith('k8s:'))
    .map((label): [string, string] => splitAt(label.slice('k8s:'.length), '=') ?? [label.slice('k8s:'.length), '']);
  if (pairs.length === 0) return undefined;
  const { namespace, name } = metadataOf(endpoint);
  const ports = objectsOf(status['named-ports']).map(({ name, protocol, port }) => ({
    name,
    protocol,
    containerPort: port,
  }));
  return trimWorkloadOfPod({
    metadata: { namespace, name, labels: Object.fromEntries(pairs.filter(([key]) => !ADDED_BY_CILIUM.test(key))) },
    spec: { containers: [{ ports }], serviceAccountName: new Map(pairs).get('io.cilium.k8s.policy.serviceaccount') },
  });
}
