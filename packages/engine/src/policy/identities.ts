import type { KubeNamespace, KubeWorkload } from '@podpath/snapshot/wire';
import { type ClusterView, memoize, memoizeLocally } from '../view/index.ts';
import type { Identity, Labels } from './model.ts';
import { NAMESPACE_NAME } from './network-policy.ts';
import { labelsFrom } from './tests.ts';

const NO_NAMESPACES: readonly KubeNamespace[] = [];

const byName = memoize((namespaces: readonly KubeNamespace[]) => new Map(namespaces.map((one) => [one.name, one])));

function labelsOfNamespace(namespaces: readonly KubeNamespace[], name: string): Labels {
  const namespace = byName(namespaces).get(name);
  const doubt = { doubt: `the labels of namespace ${name} were not collected` };
  const labels = namespace ? labelsFrom(namespace.labels) : () => doubt;
  return (key) => (key === NAMESPACE_NAME ? name : labels(key));
}

export function namespaceLabelsOf(view: ClusterView, name: string): Labels {
  return labelsOfNamespace(view.entries('namespaces') ?? NO_NAMESPACES, name);
}

const identities = memoize((namespaces: readonly KubeNamespace[]) =>
  memoizeLocally((workload: KubeWorkload): Identity => {
    const { namespace, name, varyingLabels = [], serviceAccount, ports = [] } = workload;
    const steady = labelsFrom(workload.labels);
    const labels: Labels = (key) =>
      varyingLabels.includes(key)
        ? { doubt: `podpath does not keep the value of the label ${key} of ${namespace}/${name}`, exists: true }
        : steady(key);
    return { namespace, labels, namespaceLabels: labelsOfNamespace(namespaces, namespace), serviceAccount, ports };
  }),
);

/** The same object for as long as the workload and the namespaces stay as they are. */
export function identityOf(view: ClusterView, workload: KubeWorkload): Identity {
  return identities(view.entries('namespaces') ?? NO_NAMESPACES)(workload);
}
