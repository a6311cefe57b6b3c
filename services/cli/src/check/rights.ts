import type { KubeApi } from '@podpath/reporter';

const RBAC = 'rbac.authorization.k8s.io';

/** Each is `[verbs, resource, group]`. */
const IN_CLUSTER = [
  ['create get list delete', 'namespaces'],
  ['list', 'nodes'],
  ['list', 'pods'],
  ['list', 'services'],
  ['list', 'endpointslices', 'discovery.k8s.io'],
];
const IN_NAMESPACE = [
  ['create deletecollection', 'pods'],
  ['create', 'services'],
  ['create', 'serviceaccounts'],
  ['create get update watch', 'configmaps'],
  ['create', 'roles', RBAC],
  ['create', 'rolebindings', RBAC],
];

async function missingOf(api: KubeApi, [verbs = '', resource, group]: string[], namespace?: string): Promise<string[]> {
  const refused = async (verb: string): Promise<string[]> => {
    const spec = { resourceAttributes: { verb, resource, group, namespace } };
    const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
    const { status } = await api.send<{ status: { allowed: boolean } }>('POST', path, { spec });
    return status.allowed ? [] : [verb];
  };
  const missing = (await Promise.all(verbs.split(' ').map(refused))).flat();
  const where = namespace ? 'in a new namespace' : 'in the whole cluster';
  return missing.length > 0 ? [`${missing.join(', ')} ${group ? `${resource}.${group}` : resource}, ${where}`] : [];
}

/** Asks the API server before anything is made, so that a check never stops halfway for lack of a right. */
export async function requireRights(api: KubeApi, namespace: string): Promise<void> {
  const answers = await Promise.all([
    ...IN_CLUSTER.map((right) => missingOf(api, right)),
    ...IN_NAMESPACE.map((right) => missingOf(api, right, namespace)),
  ]);
  const lines = answers.flat().map((right) => `\n  ${right}`);
  if (lines.length === 0) return;
  const instead = 'Nothing was created. `podpath diagnose` needs no rights: it reads pasted output.';
  throw new Error(`the user of context ${api.context} lacks these rights:${lines.join('')}\n${instead}`);
}
