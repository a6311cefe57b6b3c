import type { KubeNamespace, KubePolicy } from '../../wire/index.ts';
import { defined, isObject, type JsonObject, keepKeys, listOf, objectOf, objectsOf, textOf } from '../json.ts';
import { identityOf, keepStrings, metadataOf, nameOf } from './metadata.ts';

export interface PolicyKind {
  group: string;
  kind: string;
  namespaced: boolean;
}

const kindsOf = (group: string, namespaced: string[], clusterWide: string[]): PolicyKind[] => [
  ...namespaced.map((kind) => ({ group, kind, namespaced: true })),
  ...clusterWide.map((kind) => ({ group, kind, namespaced: false })),
];

export const POLICY_KINDS: readonly PolicyKind[] = [
  ...kindsOf('networking.k8s.io', ['NetworkPolicy'], []),
  ...kindsOf('cilium.io', ['CiliumNetworkPolicy'], ['CiliumClusterwideNetworkPolicy', 'CiliumCIDRGroup']),
  ...kindsOf('projectcalico.org', ['NetworkPolicy', 'NetworkSet'], ['GlobalNetworkPolicy', 'GlobalNetworkSet', 'Tier']),
  ...kindsOf(
    'policy.networking.k8s.io',
    [],
    ['AdminNetworkPolicy', 'BaselineAdminNetworkPolicy', 'ClusterNetworkPolicy'],
  ),
  // podpath cannot judge these. It reads them so that it says so, and does not call their traffic allowed.
  ...kindsOf('crd.antrea.io', ['NetworkPolicy'], ['ClusterNetworkPolicy']),
  ...kindsOf('networking.k8s.aws', ['ApplicationNetworkPolicy'], ['ClusterNetworkPolicy']),
];

const SELECTED_BY_LABEL = /(?:NetworkSet|CIDRGroup)$/;

/** An object without an `apiVersion`, as in a typed list, is of the first group that has its kind. */
export function policyKindOf(object: unknown): PolicyKind | undefined {
  const { apiVersion, kind } = objectOf(object);
  const group = textOf(apiVersion)?.split('/')[0]?.replace('crd.projectcalico.org', 'projectcalico.org');
  return POLICY_KINDS.find((known) => known.kind === kind && (group === undefined || known.group === group));
}

/** An HTTP or Kafka rule may match on a token. Whether it restricts anything is all that podpath needs of it. */
function dropRequestDetails(rule: JsonObject): void {
  const portRules = [rule.ingress, rule.egress].flatMap(objectsOf).flatMap(({ toPorts }) => objectsOf(toPorts));
  for (const { rules } of portRules) {
    if (!isObject(rules)) continue;
    for (const protocol of ['http', 'kafka', 'l7'].filter((name) => rules[name])) {
      rules[protocol] = listOf(rules[protocol]).map((request) =>
        Object.keys(objectOf(request)).length > 0 ? { omitted: true } : {},
      );
    }
  }
}

/** Undefined for an object that is none of `POLICY_KINDS`. */
export function trimPolicy(raw: unknown): KubePolicy | undefined {
  const known = policyKindOf(raw);
  if (!known) return undefined;
  const { spec: own, specs } = objectOf(raw);
  const spec = keepKeys(defined({ ...objectOf(own), specs: specs ?? undefined }), () => true) as JsonObject;
  if (known.group === 'cilium.io') [spec, ...objectsOf(spec.specs)].forEach(dropRequestDetails);
  return defined({
    group: known.group,
    kind: known.kind,
    namespace: known.namespaced ? identityOf(raw).namespace : undefined,
    name: nameOf(raw),
    labels: SELECTED_BY_LABEL.test(known.kind) ? keepStrings(metadataOf(raw).labels, () => true) : undefined,
    spec,
  });
}

export function trimNamespace(namespace: unknown): KubeNamespace {
  return defined({ name: nameOf(namespace), labels: keepStrings(metadataOf(namespace).labels, () => true) });
}
