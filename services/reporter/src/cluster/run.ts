import { setMaxListeners } from 'node:events';
import type { ClusterEntries, KubePod, KubeService } from '@podpath/snapshot/wire';
import { entriesOrNone } from '../collect/run.ts';
import { type Environment, readServiceSettings } from '../settings.ts';
import { log } from '../support/log.ts';
import { Alarm, MINUTE, monotonic, SECOND, sleep } from '../support/time.ts';
import { createClient } from '../uplink/client.ts';
import { firstReport, type LiveReport, Uplink } from '../uplink/uplink.ts';
import { KubeApi } from './api.ts';
import { apiEndpoints, collectCluster, factsOf, isNetworksOwn, LISTED_FACTS, loadCluster, readInfo } from './facts.ts';
import type { ListedFact } from './resource.ts';
import { Workloads } from './workloads.ts';

/** One act, such as a node's deletion, arrives as events of several watches. This makes them one change. */
const GATHER_MS = 200;
/** Applications' services and endpoints change all day, and wait this long. */
const ROUTINE_MS = 15 * SECOND;
/** Publishing rests for this many times as long as it took, which matters with thousands of nodes. */
const REST_FACTOR = 10;
/** These facts change as their entries age. */
const AGEING: ListedFact[] = ['pods', 'sandboxEvents', 'webhookFailures'];

function isUrgent(fact: ListedFact, entry: object | undefined): boolean {
  if (!entry) return true;
  if (fact === 'pods') return isNetworksOwn(entry as KubePod);
  if (fact !== 'services' && fact !== 'endpointSlices') return true;
  return /^kubernetes$|dns|podpath/.test((entry as KubeService).name);
}

export async function previewCluster(env: Environment): Promise<LiveReport> {
  const facts = await collectCluster(await KubeApi.connect(env), env);
  return firstReport(facts, { kind: 'cluster', clusterUid: entriesOrNone(facts.info)[0]?.uid });
}

export async function runCluster(env: Environment, signal: AbortSignal): Promise<void> {
  const post = createClient(readServiceSettings(env));
  const api = await KubeApi.connect(env);
  // Every watch listens for the stop.
  setMaxListeners(0, signal);
  log.info('the cluster reporter has started', { server: api.server });
  let { info, mirrors } = await loadCluster(api, env, signal);
  const missing = mirrors
    .filter((mirror) => mirror.isMissing)
    .map(({ resource }) => resource.paths[0]?.split('/').at(-1));
  if (missing.length > 0) log.info('this cluster does not have these CRDs', { resources: missing.join(' ') });

  const uplink = new Uplink<ClusterEntries>(
    post,
    { particulars: () => ({ kind: 'cluster', clusterUid: info.uid }) },
    signal,
  );
  const alarm = new Alarm(signal);
  const changed = new Set(LISTED_FACTS);
  const workloads = new Workloads();

  async function publish(): Promise<void> {
    while (!signal.aborted) {
      const startedAt = monotonic();
      const facts = factsOf(mirrors, new Set([...changed, ...AGEING]), Date.now(), workloads);
      changed.clear();
      api.learnEndpoints(apiEndpoints(facts));
      uplink.update({ info: [info], ...facts });
      await sleep((monotonic() - startedAt) * REST_FACTOR, signal);
      await alarm.wait(ROUTINE_MS);
      await sleep(GATHER_MS, signal);
    }
  }

  async function pollInfo(): Promise<void> {
    while (!signal.aborted) {
      await sleep(info.uid ? MINUTE : ROUTINE_MS, signal);
      info = await readInfo(api, info, signal);
      // A workload that has long had no pod is forgotten, and no event says so.
      changed.add('workloads');
    }
  }

  for (const mirror of mirrors) {
    mirror.onWorkload = ({ workload }) => {
      changed.add('workloads');
      if (!workloads.has(workload)) alarm.ring();
    };
  }
  const following = mirrors.map((mirror) =>
    mirror.follow(signal, (entry) => {
      changed.add(mirror.resource.fact);
      if (!entry && mirror.resource.workloadOf) changed.add('workloads');
      if (isUrgent(mirror.resource.fact, entry)) alarm.ring();
    }),
  );
  await Promise.all([publish(), pollInfo(), uplink.run(), ...following]);
}
