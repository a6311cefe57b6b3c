// One look at a live cluster: find out what a check would do, make its objects, and judge what its reporters send.
import { randomBytes } from 'node:crypto';
import { type Diagnosis, diagnose, type NotChecked, withDoubts } from '@podpath/engine';
import {
  ApiError,
  apiEndpoints,
  collectCluster,
  configMapsIn,
  formatEndpoint,
  type KubeApi,
  PLANS,
  seal,
} from '@podpath/reporter';
import type { ClusterState } from '@podpath/snapshot/wire';
import {
  CHECK,
  type Creation,
  namespaceObject,
  type PodSettings,
  podObjects,
  serviceObject,
  sharedObjects,
} from './objects.ts';
import { Observation } from './observation.ts';
import { findLeftovers } from './removal.ts';
import { requireRights } from './rights.ts';
import { chooseTargets, type Targets } from './targets.ts';

export interface CheckOptions {
  image: string;
  egress?: string;
  node?: string[];
}

/** What a check is going to do. Nothing has been created yet. */
export interface Intent {
  namespace: string;
  targets: Targets;
  settings: PodSettings;
  leftovers: string[];
}

export interface Outcome {
  diagnosis: Diagnosis;
  state: ClusterState;
  /** The first of `notChecked`: those that the check itself could not look at. */
  gaps: NotChecked[];
}

const OUTSIDE: NotChecked = {
  what: 'the outside',
  nodes: [],
  reason: 'no address outside the cluster was given',
  collect: 'Add --egress HOST:PORT.',
};

export async function prepareCheck(api: KubeApi, { image, egress, node }: CheckOptions): Promise<Intent> {
  const namespace = `${CHECK}-${randomBytes(3).toString('hex')}`;
  await requireRights(api, namespace);
  const [cluster, leftovers] = await Promise.all([
    collectCluster(api, { PODPATH_POLICIES: 'false' }),
    findLeftovers(api),
  ]);
  if (!Array.isArray(cluster.nodes)) throw new Error(`the nodes cannot be listed: ${cluster.nodes?.notCollected}`);
  const services = Array.isArray(cluster.services) ? cluster.services : [];
  const settings: PodSettings = {
    image,
    egress,
    apiUrl: api.server,
    apiEndpoints: apiEndpoints(cluster).map(formatEndpoint),
    isOpenShift: services.some((service) => service.namespace === 'openshift-apiserver'),
  };
  return { namespace, targets: chooseTargets(cluster.nodes, node), settings, leftovers };
}

/** The caller removes the namespace, however this ends. */
export async function runCheck(
  api: KubeApi,
  { namespace, targets, settings }: Intent,
  signal: AbortSignal,
  onProgress: (text: string) => void,
): Promise<Outcome> {
  // A request under way is left to finish, so that nothing can appear after the removal has looked.
  const create = async ({ path, object }: Creation): Promise<unknown> => {
    signal.throwIfAborted();
    return api.send('POST', path, object);
  };
  const refusals = new Map<string, string>();
  const observation = new Observation({ api, namespace, nodes: targets.nodes, refusals, signal, onProgress });

  onProgress(`Creating ${namespace}`);
  await create(namespaceObject(namespace));
  for (const object of sharedObjects(namespace)) await create(object);
  await create({ path: configMapsIn(namespace), object: seal(PLANS, observation.firstPlans) });
  // A quota or a policy may forbid node ports, which costs only the `nodeport` probe.
  await create(serviceObject(namespace, 'NodePort')).catch(() => create(serviceObject(namespace, 'ClusterIP')));
  // A refusal may be the fault's own doing, as when an admission webhook is out of reach, so the check goes on.
  const creations = targets.nodes.map(async (node) => {
    for (const pod of podObjects(namespace, node, settings)) {
      await create(pod).catch((error) => {
        if (!(error instanceof ApiError)) throw error;
        refusals.set(node.name, `its pod was refused: ${error.message.replace(/pods "\S+" is /, '')}`);
      });
    }
  });
  await Promise.all(creations);

  const { state, doubts } = await observation.run();
  const found = diagnose(state);
  // The check's own account of a node says more than the engine's "it has never reported".
  const notChecked = found.notChecked.filter(({ what }) => what !== 'node facts');
  const outside = settings.egress ? [] : [OUTSIDE];
  const all = [...doubts, ...targets.leftOut];
  const diagnosis = withDoubts({ ...found, notChecked: [...outside, ...notChecked] }, all);
  return { diagnosis, state, gaps: diagnosis.notChecked.slice(0, all.length + outside.length) };
}
